"""Distillation: softer labels and features to imitate, from a large frozen backbone."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from roadweather.data.base import PhotoDataModule
from roadweather.data.photos import Photo
from roadweather.nets.features import last_map
from roadweather.nets.model import Model
from roadweather.schema.errors import InputError
from roadweather.schema.text import percent
from roadweather.training.imitation import Imitation
from roadweather.training.teacher_features import feature_files, read_features

log = logging.getLogger(__name__)
_WIDTH = 192  # principal components kept; of SigLIP's variance they hold four fifths
_FITTED_PHOTOS = 600


def teach(
    model: Model,
    data: PhotoDataModule[Any],
    name: str,
    weight: float,
    features: float,
    device: torch.device,
) -> Imitation | None:
    """Soften the first head's labels by `weight`, and give the loss that `features` weighs."""
    card = model.card
    softens = bool(weight or not features)  # with neither, it only labels the unlabelled
    if softens and (card.heads[0].grid or not card.classes):
        raise InputError(
            "a teacher softens only classes of the whole frame: set teacher.weight=0 and "
            "teacher.features"
        )
    if features and card.grid > 1 and not card.one_pass:
        raise InputError("teacher.features needs whole frames: set data.one_pass=true")
    stage = last_map(model.network, card.input_size, 1) if features else None
    if features and not stage:
        raise InputError("teacher.features needs a convolutional network")
    photos = list({photo.digest: photo for photo in data.partition.train}.values())
    with torch.random.fork_rng():  # the run must not depend on what was cached
        maps = _compressed(feature_files(name, photos, device))
    if softens:
        known = [at for at, p in enumerate(photos) if p.label in data.classes or not p.is_labelled]
        pooled = maps.mean(axis=(1, 2), dtype=np.float32)[known]
        _soften_labels(data, [photos[at] for at in known], pooled, weight)
    if not stage:
        return None
    data.teacher_rows = {photo.digest: row for row, photo in enumerate(photos)}
    return Imitation(*stage[:2], torch.from_numpy(maps).permute(0, 3, 1, 2), features)


def _compressed(files: Sequence[Path]) -> np.ndarray:
    """Maps (photos, side, side, width), less what all photos share at each place."""
    sample = np.stack([read_features(file) for file in files[:: len(files) // _FITTED_PHOTOS + 1]])
    mean = sample.mean(axis=0, dtype=np.float32)
    centred = (sample - mean).reshape(-1, mean.shape[-1])
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -_WIDTH:].copy()
    maps = np.empty((len(files), *mean.shape[:2], axes.shape[1]), np.float16)
    for row, file in enumerate(files):
        maps[row] = np.tensordot(read_features(file) - mean, axes, 1)
    return maps


def _soften_labels(
    data: PhotoDataModule[Any], photos: Sequence[Photo], features: np.ndarray, weight: float
) -> None:
    from roadweather.data.probe import out_of_fold  # scikit-learn is slow to import

    labels = np.array([data.classes.index(str(p.label)) if p.label else -1 for p in photos])
    opinions = out_of_fold(features, labels, np.arange(len(photos)))
    agreement = (opinions.argmax(1) == labels)[labels >= 0].mean()
    log.info("The teacher agrees with %s of the training labels.", percent(agreement))
    for photo, opinion in zip(photos, opinions, strict=True):
        label = data.labels_of(photo).targets[0] if photo.label else opinion[None]
        data.teacher_targets[photo.digest] = label + weight * (opinion - label)
