"""What the networks of this package offer, and how a stored model names one."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Annotated, Any, Self

from pydantic import Field
from torch import nn

from roadweather.schema.card import Card
from roadweather.schema.errors import InputError, checking

Dropout = Annotated[float, Field(ge=0, lt=1)]
_PACKAGE = "roadweather.nets."


class Network(nn.Module):
    """Normalised images (n, 3, size, size) to logits (n, classes).

    Any `nn.Module` trains. A subclass in this package can also be rebuilt from a checkpoint.
    """

    mean: Sequence[float] = (0.5,)
    std: Sequence[float] = (0.25,)
    """Of pixels scaled to [0, 1]: one value, or one for each channel."""
    arguments: dict[str, Any]

    def __new__(cls, *_: Any, **arguments: Any) -> Self:
        network = super().__new__(cls)
        network.arguments = arguments
        return network

    def stages(self) -> list[nn.Module]:
        """The modules whose outputs are drawn as feature maps."""
        return []


def describe(network: nn.Module) -> dict[str, Any]:
    """The card's entry for a network. Only one of ours has its arguments there."""
    spec = {"_target_": f"{type(network).__module__}.{type(network).__qualname__}"}
    if isinstance(network, Network) and is_ours(spec):
        given = ("classes", "size", "class_names")  # the card has these
        spec |= {key: value for key, value in network.arguments.items() if key not in given}
    return spec


def is_ours(spec: Mapping[str, Any]) -> bool:
    return _our_class(str(spec.get("_target_"))) is not None


def shape_arguments(make: Callable[..., Any], card: Card) -> dict[str, Any]:
    """The number of outputs and the image size, under the names that `make` has for them."""
    parameters, count = inspect.signature(make).parameters, len(card.labels)
    offered = {
        **dict.fromkeys(["classes", "num_classes", "n_classes"], count),
        **dict.fromkeys(["size", "image_size"], card.input_size),
        "class_names": card.labels,
    }
    taken = {key: value for key, value in offered.items() if key in parameters}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if takes_any and not any(key.endswith("classes") for key in taken):
        taken["num_classes"] = count  # as the factories of torchvision and timm take it
    return taken


def rebuild_network(card: Card) -> Network:
    """With random weights. Cards come from strangers, so only a network of ours is built."""
    options = dict(card.network)
    target = str(options.pop("_target_", ""))
    if (kind := _our_class(target)) is None:
        raise InputError(
            f"'{target}' is not a network of roadweather.nets, and a stored file never gets code "
            "run: use the model's ONNX file, or pass network= to load_from_checkpoint"
        )
    if options.get("pretrained"):
        options["pretrained"] = False
    with checking("model"):
        return kind(**shape_arguments(kind, card), **options)


def _our_class(target: str) -> type[Network] | None:
    module, _, name = target.rpartition(".")
    try:
        kind = getattr(import_module(module), name) if module.startswith(_PACKAGE) else None
    except ImportError, AttributeError:
        return None
    return kind if isinstance(kind, type) and issubclass(kind, Network) else None
