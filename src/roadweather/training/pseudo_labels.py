"""A trained model's answers, as the labels of photos that have none."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from roadweather.data.base import PhotoDataModule
from roadweather.data.photos import Photo
from roadweather.media.label_cells import Label
from roadweather.nets.model import Model
from roadweather.schema.heads import Choice, Head
from roadweather.schema.names import find_class
from roadweather.training.following import shared_heads
from roadweather.training.machine import fast_precision

log = logging.getLogger(__name__)
_BATCH = 16


def label_the_unlabelled(data: PhotoDataModule[Any], teacher: Model) -> None:
    """Where the teacher is uncertain, a label stays unknown."""
    partition = data.partition
    scored = [case.photo for cases in partition.scored.values() for case in cases]
    photos = {p.digest: p for p in (*partition.train, *scored) if not p.is_labelled}
    if not photos:
        return
    log.info("The teacher labels %d frames.", len(photos))
    if not all(photo.is_labelled for photo in scored):
        log.info("The scores say how often the model agrees with it, not how often it is right.")
    pairs, labels = shared_heads(data.card.heads, teacher.card.heads), {}
    progress = tqdm(photos.values(), desc="Teacher", leave=False, disable=None)
    for batch in batched(progress, _BATCH, strict=False):
        for photo, answers in zip(batch, _answers(teacher, batch), strict=True):
            labels[photo.digest] = [
                _spelt(answers[pairs[at]], head) if at in pairs else None
                for at, head in enumerate(data.card.heads)
            ]

    def labelled(photo: Photo) -> Photo:
        return photo if photo.is_labelled else replace(photo, labels=tuple(labels[photo.digest]))

    partition.train = list(map(labelled, partition.train))
    for cases in partition.scored.values():
        cases[:] = [case._replace(photo=labelled(case.photo)) for case in cases]


@torch.inference_mode()
def _answers(teacher: Model, photos: Sequence[Photo]) -> list[list[Label]]:
    frames = torch.from_numpy(np.stack([photo.frame for photo in photos])).to(teacher.device)
    with fast_precision(teacher.device):
        outputs = [each.float().cpu().numpy() for each in teacher(frames)]
    heads, rows = teacher.card.heads, []
    for verdicts in zip(
        *(h.vote(each) for h, each in zip(heads, outputs, strict=True)), strict=True
    ):
        row = [_label(head, verdict) for head, verdict in zip(heads, verdicts, strict=True)]
        screens = [getattr(head, "screens", False) for head in heads]
        if any(s and verdict.argmax() for s, verdict in zip(screens, verdicts, strict=True)):
            row = [label if s else None for s, label in zip(screens, row, strict=True)]
        rows.append(row)
    return rows


def _label(head: Head, verdict: np.ndarray) -> Label:
    if not isinstance(head, Choice):
        return float(verdict[0])
    return head.classes[verdict.argmax()] if verdict.max() >= head.min_confidence else None


def _spelt(label: Label, head: Head) -> Label:
    return find_class(label, getattr(head, "classes", [])) if isinstance(label, str) else label
