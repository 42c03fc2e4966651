"""Tensors that depend on sizes alone."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import torch
from torch import Tensor


def constants(make: Callable[..., list[Tensor]]) -> Callable[..., list[Tensor]]:
    """Makes them once for each device, which the result takes as its first argument.

    They are not buffers, because Lightning's weight averaging would average those too.
    """

    @cache
    @wraps(make)
    def on(device: torch.device, *sizes: Any) -> list[Tensor]:
        # What is made in inference mode could not be used in training afterwards.
        with torch.inference_mode(False), torch.autocast("cpu", enabled=False):
            return [each.to(device) for each in make(*sizes)]

    return on
