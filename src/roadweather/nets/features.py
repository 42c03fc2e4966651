"""Looking inside any network, at the feature maps that it computes on its way."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn


@contextmanager
def watching(layers: Iterable[nn.Module]) -> Iterator[dict[nn.Module, Tensor]]:
    """Collects each layer's output maps (n, width, side, side), in the order of computing."""
    maps: dict[nn.Module, Tensor] = {}

    def keep(layer: nn.Module, _: object, output: object) -> None:
        maps.pop(layer, None)  # a layer may be called twice
        if isinstance(output, Tensor) and output.ndim == 4:
            maps[layer] = output

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(keep))
        yield maps


@contextmanager
def trying(network: nn.Module) -> Iterator[None]:
    """A pass in here changes nothing: not batch norm's statistics, nor any layer's mode."""
    modes = {layer: layer.training for layer in network.modules()}
    try:
        with torch.no_grad():
            network.eval()
            yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


def stages(network: nn.Module) -> list[nn.Module]:
    """Those that the network names, or else all its layers."""
    named = getattr(type(network), "stages", None)
    return (named and named(network)) or list(network.modules())


def last_map(network: nn.Module, size: int, least_side: int) -> tuple[str, int, int] | None:
    """The name, width and side of the last stage whose map has `least_side` or more."""
    device = next(network.parameters(), torch.zeros(0)).device
    with trying(network), watching(stages(network)) as maps:
        network(torch.zeros(1, 3, size, size, device=device))
    names = {layer: name for name, layer in network.named_modules()}
    fitting = (
        (names[layer], found.shape[1], found.shape[2])
        for layer, found in reversed(maps.items())
        if found.shape[2] == found.shape[3] >= least_side
    )
    return next(fitting, None)
