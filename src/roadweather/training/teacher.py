"""Distillation: softer labels and features to imitate, from a large frozen model."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from roadweather.core.errors import InputError
from roadweather.core.probe import out_of_fold
from roadweather.core.text import percent
from roadweather.data.base import PhotoData
from roadweather.data.folder import FolderData
from roadweather.data.photos import Photo
from roadweather.nets.classifier import BlockClassifier
from roadweather.training.imitation import Imitation
from roadweather.training.settings import Teacher
from roadweather.training.teacher_features import feature_files

log = logging.getLogger(__name__)
_WIDTH = 192  # principal components kept; of SigLIP's variance they hold four fifths
_FITTED_PHOTOS = 600


def teach(classifier: BlockClassifier, data: PhotoData[Any], teacher: Teacher) -> Imitation | None:
    """Soften the labels of `data`, and give the loss for the features, as far as each is asked."""
    assert teacher.name
    if teacher.weight and not isinstance(data, FolderData):
        raise InputError("on fog data, a teacher needs teacher.weight=0 and teacher.features")
    if teacher.features and classifier.card.grid > 1 and not classifier.card.one_pass:
        raise InputError("teacher.features needs whole frames: set data.one_pass=true")
    photos = list({photo.digest: photo for photo in data.train}.values())
    with torch.random.fork_rng():  # the run must not depend on what was cached
        maps = _compressed(feature_files(teacher.name, photos))
    if teacher.weight and isinstance(data, FolderData):
        known = [at for at, photo in enumerate(photos) if photo.label in data.classes]
        features = maps.mean(axis=(1, 2), dtype=np.float32)[known]
        _soften_labels(data, [photos[at] for at in known], features, teacher.weight)
    if not teacher.features:
        return None
    data.teacher_rows = {photo.digest: row for row, photo in enumerate(photos)}
    return Imitation(classifier, torch.from_numpy(maps).permute(0, 3, 1, 2))


def _compressed(files: Sequence[Path]) -> np.ndarray:
    """Maps (photos, side, side, width), less what all photos share at each place."""
    sample = np.stack([np.load(file) for file in files[:: len(files) // _FITTED_PHOTOS + 1]])
    mean = sample.mean(axis=0, dtype=np.float32)
    centred = (sample - mean).reshape(-1, mean.shape[-1])
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -_WIDTH:].copy()
    maps = np.empty((len(files), *mean.shape[:2], axes.shape[1]), np.float16)
    for row, file in enumerate(files):
        maps[row] = np.tensordot(np.load(file) - mean, axes, 1)
    return maps


def _soften_labels(
    data: FolderData, photos: Sequence[Photo], features: np.ndarray, weight: float
) -> None:
    labels = np.array([data.classes.index(photo.label) for photo in photos])
    opinions = out_of_fold(features, labels, np.arange(len(photos)))
    agreement = (opinions.argmax(1) == labels).mean()
    log.info("The teacher agrees with %s of the training labels.", percent(agreement))
    for photo, opinion in zip(photos, opinions, strict=True):
        label = data.target(photo.label)
        data.teacher_targets[photo.digest] = label + weight * (opinion - label)
