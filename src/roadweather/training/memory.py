"""A model's memory: the second moments of its last layer's input, over its training photos.

They tell how much any change to that layer would move the answers on those photos. So fine-tuning
can keep the answers without having the photos.
"""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from roadweather.data.base import PhotoDataModule
from roadweather.schema.errors import InputError
from roadweather.training.modules import HeadsModule

_PHOTOS = 1000  # three times as many kept the answers no better
_DIRECTIONS = 128


@contextmanager
def inputs_of(layer: nn.Linear) -> Iterator[list[Tensor]]:
    """Collects the rows (n * blocks, width) that each pass gives to the layer."""
    seen: list[Tensor] = []

    def keep(_: nn.Module, arguments: tuple[Tensor, ...]) -> None:
        seen.append(arguments[0].detach().reshape(-1, layer.in_features).float().cpu())

    with layer.register_forward_pre_hook(keep):
        yield seen


def memorise(module: HeadsModule, data: PhotoDataModule[Any]) -> None:
    """Put the memory of these training photos into the module's card."""
    if (layer := module.model.last_layer) is None:
        return
    photos = data.partition.train
    chosen = [photos[at] for at in np.random.default_rng(0).permutation(len(photos))[:_PHOTOS]]
    with inputs_of(layer) as seen:
        module.answer(data.scoring_loader(data.cases(chosen)))
    if seen:
        rows = torch.cat(seen).nan_to_num(0, 0, 0)
        # The weakest direction stands in for all that are left out, so the photos must show it.
        count = max(1, min(_DIRECTIONS, len(chosen) // 4, layer.in_features // 2))
        module.model.update_card(memory=encode(strongest(rows / len(rows) ** 0.5, count)))


def extended(directions: Tensor, features: Tensor) -> Tensor:
    """With further photos (n, blocks, width), so that the next fine-tuning keeps this one's."""
    rows = features.flatten(0, 1) / (max(_PHOTOS, len(features)) * features.shape[1]) ** 0.5
    return strongest(torch.cat([directions, rows]), len(directions))


def worst_case(features: Tensor) -> Tensor:
    """For a model without a memory: its photos may lie in any direction, as far out as these."""
    length = features.square().sum(dim=-1).mean().sqrt()
    return length * functional.normalize(features.mean(dim=(0, 1))[None])


def strongest(rows: Tensor, count: int) -> Tensor:
    """Orthogonal rows, the longest first, with nearly the same sum of outer products."""
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        _, lengths, directions = torch.svd_lowrank(rows, min(2 * count, *rows.shape), niter=4)
    return (directions * lengths).T[:count]


def encode(directions: Tensor) -> str:
    buffer = io.BytesIO()
    np.save(buffer, directions.clamp(-6e4, 6e4).half().numpy())
    return base64.b64encode(buffer.getvalue()).decode()


def decode(memory: str, width: int) -> Tensor:
    try:
        directions = np.load(io.BytesIO(base64.b64decode(memory)))
        return torch.tensor(directions.reshape(len(directions), width), dtype=torch.float32)
    except ValueError, TypeError, EOFError, MemoryError:
        raise InputError("the starting model has a damaged model card") from None
