"""Batches as any PyTorch loader gives them, in the form that a model with heads takes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from roadweather.data.batches import Labels
from roadweather.nets.model import Model
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head


def as_frames(images: Tensor, model: Model) -> Tensor:
    """Images (n, 3, height, width) as pixels from 0 to 255. The first give a model its sizes."""
    card = model.card
    if not card.block_size:
        if len({head.blocks for head in card.heads}) > 1:
            raise InputError("heads by block beside others need one of roadweather's DataModules")
        side = images.shape[2]
        model.follow(replace(card, frame_size=side, block_size=side // card.grid))
    return (images * 255 if images.is_floating_point() else images).permute(0, 2, 3, 1)


def as_tensor_labels(heads: Sequence[Head], labels: Any) -> Labels:
    """From class indices or values (n,), or a dict of those by head. -1 and NaN are unknown."""
    by_name = labels if isinstance(labels, Mapping) else {heads[0].name: labels}
    first = next(iter(by_name.values()))
    if strangers := by_name.keys() - {head.name for head in heads}:
        raise InputError(f"the batch has labels for {min(strangers)}, which is not a head")
    targets, truths, exact = [], [], torch.ones(len(first), dtype=torch.bool, device=first.device)
    for head in heads:
        truth = by_name.get(head.name, exact * torch.nan).float().reshape(len(first))
        target = truth[:, None]
        if isinstance(head, Choice):
            truth = truth.where(truth >= 0, torch.nan)
            target = functional.one_hot(truth.nan_to_num().long(), head.width) + 0 * truth[:, None]
            exact = exact & ~((truth > 0) & bool(head.grid))
        targets.append(target[:, None].expand(-1, head.blocks, -1))
        truths.append(truth)
    return Labels(targets, torch.stack(truths, dim=1), exact)
