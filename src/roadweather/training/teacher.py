"""Distillation: what a large frozen model sees in each training photo."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from tqdm import trange

from roadweather.core.errors import InputError
from roadweather.core.files import cache_folder, replacing
from roadweather.core.probe import out_of_fold
from roadweather.core.text import percent
from roadweather.data.base import PhotoData
from roadweather.data.folder import FolderData
from roadweather.data.photos import Photo
from roadweather.nets.zoo import create_timm_model
from roadweather.training.machine import best_precision
from roadweather.training.settings import Teacher

log = logging.getLogger(__name__)
_SIZE, _BATCH = 224, 8
_Encoder = Callable[[Tensor], Tensor]
"""Images (n, 3, size, size) from 0 to 1, to features (n, width)."""


def teach(data: PhotoData[Any], teacher: Teacher) -> None:
    """Give `data` the teacher's features of its training photos, and labels softened by them."""
    assert teacher.name
    if teacher.weight and not isinstance(data, FolderData):
        raise InputError("on fog data, a teacher needs teacher.weight=0 and teacher.features")
    photos = list({photo.digest: photo for photo in data.train}.values())
    features = _features(teacher.name, photos)
    if teacher.weight and isinstance(data, FolderData):
        known = [at for at, photo in enumerate(photos) if photo.label in data.classes]
        _soften_labels(data, [photos[at] for at in known], features[known], teacher.weight)
    if teacher.features:
        features -= features.mean(axis=0)  # what all photos share would teach nothing
        features /= np.linalg.norm(features, axis=1, keepdims=True) + 1e-9
        data.teacher_features = {p.digest: row for p, row in zip(photos, features, strict=True)}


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


@torch.inference_mode()
def _features(name: str, photos: Sequence[Photo]) -> np.ndarray:
    """Cached photo by photo, so that runs on overlapping data, and killed ones, share the work."""
    key = ascii([name, photos[0].cache.size]).encode()
    folder = cache_folder("teacher") / hashlib.sha256(key).hexdigest()[:16]
    files = {photo.digest: folder / f"{photo.digest}.npy" for photo in photos}
    if missing := [photo for photo in photos if not files[photo.digest].exists()]:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        encode = (_hub_encoder if "/" in name else _timm_encoder)(name, device)
        log.info("The teacher looks at %d photos, once.", len(missing))
        with torch.autocast(device, torch.bfloat16, enabled=best_precision("auto") == "bf16-mixed"):
            for start in trange(0, len(missing), _BATCH, desc="Teacher", leave=False, disable=None):
                batch = missing[start : start + _BATCH]
                frames = [
                    cv2.resize(photo.frame, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA)
                    for photo in batch
                ]
                images = torch.from_numpy(np.stack(frames)).to(device).permute(0, 3, 1, 2) / 255
                for photo, row in zip(batch, encode(images).float().cpu().numpy(), strict=True):
                    with replacing(files[photo.digest]) as partial:
                        np.save(partial, row)
    return np.stack([np.load(file) for file in files.values()])


def _timm_encoder(name: str, device: str) -> _Encoder:
    from torchvision.transforms import Normalize

    model = create_timm_model(name, _SIZE, pretrained=True, num_classes=0).to(device).eval()
    normalise = Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])
    return lambda images: model(normalise(images))


def _hub_encoder(name: str, device: str) -> _Encoder:
    """The image tower of a SigLIP model, from huggingface.co or a folder."""
    try:
        import transformers
    except ImportError:
        raise InputError(f"the teacher '{name}' needs: pip install transformers") from None
    transformers.logging.set_verbosity_error()  # it would list the text tower's weights as unused
    transformers.logging.disable_progress_bar()
    try:
        model, report = transformers.SiglipVisionModel.from_pretrained(
            name, output_loading_info=True
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot load '{name}': {str(error).splitlines()[0]}") from None
    if report["missing_keys"] or model.config.image_size != _SIZE:
        raise InputError(f"the teacher '{name}' is not a SigLIP model for {_SIZE} px")
    model.to(device)
    return lambda images: model(pixel_values=2 * images - 1).pooler_output
