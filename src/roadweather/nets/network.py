"""What every network offers, and how a config or checkpoint names one."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Annotated, Any

from pydantic import Field
from torch import Tensor, nn

from roadweather.core.errors import InputError, checking

Dropout = Annotated[float, Field(ge=0, lt=1)]


class Network(nn.Module):
    """Normalised images (n, 3, size, size) to logits (n, classes).

    A subclass takes `classes` and `size` as keywords, and its config's keys after them.
    """

    mean: Sequence[float] = (0.5,)
    std: Sequence[float] = (0.25,)
    """Of pixels scaled to [0, 1]: one value, or one for each channel."""

    def stages(self) -> list[nn.Module]:
        """The modules whose outputs are drawn as feature maps."""
        return []

    def classify_grid(self, images: Tensor, grid: int) -> Tensor:
        """Logits (n * grid**2, classes) for all blocks, from one pass over whole frames."""
        raise InputError("data.one_pass=true needs a convolutional model=timm")


def build_network(spec: Mapping[str, Any], classes: int, size: int) -> Network:
    """Checkpoints come from strangers, so `_target_` can name only a network of this package."""
    options = dict(spec)
    target = str(options.pop("_target_", ""))
    module, _, name = target.rpartition(".")
    try:
        kind = (
            getattr(import_module(module), name) if module.startswith(f"{__package__}.") else None
        )
    except ImportError, AttributeError:
        kind = None
    if not (isinstance(kind, type) and issubclass(kind, Network)):
        raise InputError(f"'{target}' is not a network of {__package__}")
    with checking("model"):
        return kind(classes=classes, size=size, **options)
