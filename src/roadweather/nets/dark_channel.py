"""A baseline without training: the dark channel, which fog lifts (He, Sun and Tang 2009)."""

import torch
from torch import Tensor
from torch.nn import functional

from roadweather.core.errors import InputError
from roadweather.nets.network import Network


class DarkChannel(Network):
    """Its logit is the mean dark channel. The run sets the threshold on validation data."""

    mean, std = (0.0,), (1.0,)

    def __init__(self, *, classes: int, size: int) -> None:
        super().__init__()
        if classes != 2:
            raise InputError("model=dark_channel needs fog data, such as data=synthetic_fog")
        self.patch = max(1, size // 12)

    def forward(self, images: Tensor) -> Tensor:
        darkest = -functional.max_pool2d(-images.amin(dim=1, keepdim=True), self.patch)
        fog = 20 * (darkest.mean(dim=(1, 2, 3)) - 0.5)
        return torch.stack([torch.zeros_like(fog), fog], dim=1)
