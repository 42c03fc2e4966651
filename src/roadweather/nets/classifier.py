"""Any network as a classifier of blocks. This is the module that gets exported."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from roadweather.core.blocks import FOGGY
from roadweather.core.card import Card
from roadweather.core.errors import InputError
from roadweather.nets.network import build_network
from roadweather.nets.resize import Resize


class BlockClassifier(nn.Module):
    """uint8 frames (n, side, side, 3) to calibrated probabilities (n, blocks, classes)."""

    scale: Tensor
    offset: Tensor

    def __init__(self, card: Card, pretrained: bool = False) -> None:
        """Nothing is downloaded unless both the card's network and `pretrained` ask for it."""
        super().__init__()
        self.card = card
        spec = dict(card.network)
        if spec.get("pretrained"):
            spec["pretrained"] = pretrained
        self.size = card.block_size * (card.grid if card.one_pass else 1)
        self.resize = Resize(card.frame_size, card.grid * card.block_size)
        self.network = build_network(spec, len(card.classes), self.size)
        mean, std = (
            torch.tensor(values).expand(3).repeat(self.size)
            for values in (self.network.mean, self.network.std)
        )
        self.register_buffer("scale", 1 / (255 * std), persistent=False)
        self.register_buffer("offset", -mean / std, persistent=False)
        self.to(memory_format=torch.channels_last)

    def forward(self, frames: Tensor) -> Tensor:
        logits = self.frame_logits(frames)
        if self.card.fog_bias:
            logits = logits + self.card.fog_bias * (torch.arange(2, device=logits.device) == FOGGY)
        return (logits / self.card.temperature).softmax(dim=-1)

    def frame_logits(self, frames: Tensor) -> Tensor:
        """Uncalibrated logits (n, blocks, classes) of whole frames."""
        grid, block = self.card.grid, self.card.block_size
        images = self.resize(frames)
        if grid > 1 and not self.card.one_pass:
            rows = images.view(-1, grid, block, grid, block * 3)
            images = rows.transpose(2, 3).reshape(-1, block, block, 3)
        return self._logits(images).view(-1, grid**2, len(self.card.classes))

    def crop_logits(self, crops: Tensor) -> Tensor:
        """Logits (answers, classes) of uint8 training crops that have the network's size."""
        return self._logits(crops.float())

    def _logits(self, images: Tensor) -> Tensor:
        """Overwrites `images` (n, size, size, 3)."""
        # Along whole rows and before the permutation, which then costs OpenVINO nothing.
        rows = images.reshape(-1, self.size * 3).mul_(self.scale).add_(self.offset)
        images = rows.view(-1, self.size, self.size, 3).permute(0, 3, 1, 2)
        if self.card.one_pass:
            return self.network.classify_grid(images, self.card.grid).float()
        return self.network(images).float()

    @property
    def has_weights(self) -> bool:
        return next(self.parameters(), None) is not None

    def check_size(self) -> None:
        """Fail before training if the images are too small for the network."""
        try:
            with torch.no_grad():
                self.eval().crop_logits(torch.zeros(1, self.size, self.size, 3, dtype=torch.uint8))
        except RuntimeError as error:
            raise InputError(f"the model cannot take images of {self.size} px: {error}") from None
        self.train()

    def update_card(self, **changes: object) -> None:
        self.card = replace(self.card, **changes)  # type: ignore[arg-type]
