"""Distillation: soft targets from a large frozen model with a linear head."""

import hashlib
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tqdm import trange

from roadweather.core.errors import InputError
from roadweather.core.files import cache_folder, replacing
from roadweather.core.probe import out_of_fold
from roadweather.core.text import percent
from roadweather.data.augment import resize
from roadweather.data.base import PhotoData
from roadweather.data.folder import FolderData
from roadweather.data.photos import Photo
from roadweather.nets.zoo import create_timm_model
from roadweather.training.machine import best_precision

log = logging.getLogger(__name__)
_SIZE, _BATCH = 224, 32


def teach(data: PhotoData[Any], name: str, weight: float) -> None:
    """Blend each training photo's label with the teacher's out-of-fold opinion of it."""
    if not isinstance(data, FolderData):
        raise InputError("teacher.name needs whole-frame classes, such as data=weather4")
    photos = list(
        {photo.digest: photo for photo in data.train if photo.label in data.classes}.values()
    )
    labels = np.array([data.classes.index(photo.label) for photo in photos])
    opinions = out_of_fold(_features(name, photos), labels, np.arange(len(photos)))
    log.info(
        "The teacher agrees with %s of the training labels.",
        percent((opinions.argmax(1) == labels).mean()),
    )
    for photo, opinion in zip(photos, opinions, strict=True):
        data.teacher_targets[photo.digest] = (1 - weight) * data.target(
            photo.label
        ) + weight * opinion


@torch.inference_mode()
def _features(name: str, photos: Sequence[Photo]) -> np.ndarray:
    key = ascii([name, photos[0].cache.size, *(photo.digest for photo in photos)])
    file = cache_folder("teacher") / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.npy"
    if file.exists():
        return np.load(file)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = create_timm_model(name, _SIZE, pretrained=True, num_classes=0).to(device).eval()
    mean, std = (torch.tensor(model.pretrained_cfg[key], device=device) for key in ("mean", "std"))
    features = []
    with torch.autocast(device, torch.bfloat16, enabled=best_precision("auto") == "bf16-mixed"):
        for start in trange(0, len(photos), _BATCH, desc="Teacher", leave=False, disable=None):
            frames = np.stack(
                [resize(photo.frame, _SIZE) for photo in photos[start : start + _BATCH]]
            )
            images = (torch.from_numpy(frames).to(device) / 255 - mean) / std
            features.append(model(images.permute(0, 3, 1, 2)).float().cpu().numpy())
    with replacing(file) as partial:
        np.save(partial, np.concatenate(features))
    return np.concatenate(features)
