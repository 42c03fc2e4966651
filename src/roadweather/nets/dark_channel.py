"""A baseline without training: the dark channel, which fog lifts (He, Sun and Tang 2009)."""

import torch
from torch import Tensor
from torch.nn import functional

from roadweather.nets.network import Network
from roadweather.schema.errors import InputError
from roadweather.schema.names import find_class


class DarkChannel(Network):
    """Its logit is the mean dark channel. The run sets the threshold on validation data."""

    mean, std = (0.0,), (1.0,)

    def __init__(self, *, class_names: list[str], size: int, fog_class: str = "foggy") -> None:
        super().__init__()
        found = find_class(fog_class, class_names)
        if len(class_names) != 2 or found is None:
            raise InputError(
                f"model=dark_channel needs two classes, of which one is {fog_class} "
                f"(+model.fog_class=NAME), not {', '.join(class_names)}"
            )
        self.fog_first = class_names[0] == found
        self.patch = max(1, size // 12)

    def forward(self, images: Tensor) -> Tensor:
        darkest = -functional.max_pool2d(-images.amin(dim=1, keepdim=True), self.patch)
        fog = 20 * (darkest.mean(dim=(1, 2, 3)) - 0.5)
        logits = [torch.zeros_like(fog), fog]
        return torch.stack(logits[::-1] if self.fog_first else logits, dim=1)
