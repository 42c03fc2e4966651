"""A model is a network with named heads. This is the module that gets exported."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadweather.nets.constants import constants
from roadweather.nets.features import trying
from roadweather.nets.heads import Cells, calibrated
from roadweather.nets.network import Network, describe
from roadweather.nets.resize import resize
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError

_PREFIX = "model."


class Model(nn.Module):
    """uint8 frames (n, side, side, 3) to each head's calibrated outputs (n, blocks, ...).

    The heads share the network up to its last layer, of which each owns some outputs.
    """

    def __init__(self, network: nn.Module, card: Card) -> None:
        """A card without sizes can be followed by one that has them."""
        super().__init__()
        self.network = network
        self.cells: Cells | None = None
        self.shortcut: Callable[[Tensor], Tensor] | None = None
        """A quicker way from whole frames to the network's logits, for training."""
        # Any other network gets pixels from 0 to 1, in the default layout that `view` needs.
        self.is_tuned = isinstance(network, Network)
        self.levels: tuple[Sequence[float], ...] = ((0,), (1,))
        if isinstance(network, Network):
            self.levels = (tuple(network.mean), tuple(network.std))
            network.to(memory_format=torch.channels_last)
        self.follow(card)

    def follow(self, card: Card) -> None:
        """Take the card's heads and sizes, and check that the network fits them."""
        self.card = replace(card, network=card.network or describe(self.network))
        if not card.block_size:
            return
        if len({head.blocks for head in card.heads} - {1}) > 1:
            raise InputError("all heads by block must share one grid")
        try:
            self._check_outputs()
        except RuntimeError as error:
            raise InputError(
                f"the model cannot take images of {card.input_size} px: {error}"
            ) from None

    def forward(self, frames: Tensor) -> tuple[Tensor, ...]:
        return tuple(map(calibrated, self.card.heads, self.frame_logits(frames), strict=True))

    def frame_logits(self, frames: Tensor) -> list[Tensor]:
        """Each head's logits (n, blocks, width) of whole frames, with pixels from 0 to 255."""
        card, grid, block = self.card, self.card.grid, self.card.block_size
        if self.shortcut:
            return self._by_head(self.shortcut(frames), grid**2)
        if torch.jit.is_tracing() or frames.shape[1:3] == (card.frame_size,) * 2:
            images = resize(frames, card.frame_size, grid * block)
        else:
            planes = frames.permute(0, 3, 1, 2).float()
            planes = functional.interpolate(planes, grid * block, mode="bilinear", antialias=True)
            images = planes.permute(0, 2, 3, 1).contiguous()
        if grid > 1 and not card.one_pass:
            rows = images.reshape(-1, grid, block, grid, block * 3)
            images = rows.transpose(2, 3).reshape(-1, block, block, 3)
        return self._by_head(self._logits(images), grid**2)

    def crop_logits(self, crops: Tensor) -> list[Tensor]:
        """The same of uint8 training crops, which have the network's size or the frame's."""
        if crops.shape[1] != self.card.input_size:
            return self.frame_logits(crops)
        return self._by_head(
            self._logits(crops.float()), self.card.grid**2 * self.card.one_pass or 1
        )

    def _logits(self, images: Tensor) -> Tensor:
        """Overwrites `images` (n, size, size, 3)."""
        size = self.card.input_size
        scale, offset = _normalisation(images.device, size, *self.levels)
        # Along whole rows and before the permutation, which then costs OpenVINO nothing.
        rows = images.reshape(-1, size * 3).mul_(scale).add_(offset)
        images = rows.view(-1, size, size, 3).permute(0, 3, 1, 2)
        if not self.is_tuned:
            images = images.contiguous()
        if self.cells:
            return self.cells(self.network, images).float()
        if self.card.one_pass:
            return self.network.classify_grid(images, self.card.grid).float()  # type: ignore[operator]
        return self.network(images).float()

    def _by_head(self, logits: Tensor, blocks: int) -> list[Tensor]:
        heads = self.card.heads
        logits = logits.reshape(-1, blocks, len(self.card.labels))
        parts = logits.split([head.width for head in heads], -1) if len(heads) > 1 else [logits]
        return [
            part.mean(dim=1, keepdim=True) if head.blocks < blocks else part
            for head, part in zip(heads, parts, strict=True)
        ]

    def _check_outputs(self) -> None:
        card, network, device = self.card, self.network, self.device
        with trying(network):
            logits = network(torch.zeros(2, 3, card.input_size, card.input_size, device=device))
        found = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
        if found != (2, len(card.labels)):
            raise InputError(
                f"for 2 images the network gives {found}, where {', '.join(card.labels)} "
                f"need logits of shape (2, {len(card.labels)})"
            )
        if card.one_pass and not hasattr(network, "classify_grid"):
            self.cells = self.cells or Cells(network, card).to(device)
        elif card.one_pass:
            with trying(network):
                images = torch.zeros(1, 3, card.input_size, card.input_size, device=device)
                network.classify_grid(images, card.grid)  # type: ignore[operator]

    @property
    def device(self) -> torch.device:
        return next(self.parameters(), torch.zeros(0)).device

    @property
    def has_weights(self) -> bool:
        return next(self.parameters(), None) is not None

    @property
    def last_layer(self) -> nn.Linear | None:
        """None for a network that does not end in a linear layer."""
        layers = [layer for layer in self.network.modules() if isinstance(layer, nn.Linear)]
        return layers[-1] if layers and layers[-1].out_features == len(self.card.labels) else None

    def weights(self) -> dict[str, Tensor]:
        """A copy on the CPU, under the names that a checkpoint has."""
        return {
            key: value.to("cpu", copy=True)
            for key, value in self.state_dict(prefix=_PREFIX).items()
        }

    def load_weights(self, weights: dict[str, Tensor], origin: object, strict: bool = True) -> None:
        """A checkpoint may also hold what only training needs."""
        own = {
            key.removeprefix(_PREFIX): weights[key] for key in weights if key.startswith(_PREFIX)
        }
        try:
            missing, unexpected = self.load_state_dict(own, strict=False)
        except RuntimeError:
            raise InputError(
                f"the weights in {origin} have other shapes than the network"
            ) from None
        if strict and (odd := [key for key in missing + unexpected if "num_batches" not in key]):
            raise InputError(f"the weights in {origin} do not fit the network at {odd[0]}")

    def add_trained_on(self, marks: Iterable[str]) -> None:
        self.update_card(trained_on=" ".join(sorted({*self.card.trained_on.split(), *marks})))

    def update_card(self, **changes: Any) -> None:
        self.card = replace(self.card, **changes)


@constants
def _normalisation(size: int, mean: Sequence[float], std: Sequence[float]) -> list[Tensor]:
    """The scale and offset along a row of pixels."""
    means, stds = (torch.tensor(values).expand(3).repeat(size) for values in (mean, std))
    return [1 / (255 * stds), -means / stds]
