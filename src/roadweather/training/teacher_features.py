"""What a backbone sees in each photo, computed once."""

import hashlib
import logging
import math
import zipfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from roadweather.data.photos import Photo
from roadweather.media.finding import is_litter
from roadweather.media.fingerprints import digest
from roadweather.nets.siglip import load_tower
from roadweather.nets.zoo import create_timm_model
from roadweather.schema.errors import InputError
from roadweather.schema.storage import cache_folder, replacing
from roadweather.training.machine import fast_precision

log = logging.getLogger(__name__)
_SIZE, _CELLS, _BATCH = 224, 7, 8
_Encoder = Callable[[Tensor], Tensor]
"""Images (n, 3, size, size) from 0 to 1, to feature maps (n, width, side, side)."""


def feature_files(name: str, photos: Sequence[Photo], device: torch.device) -> list[Path]:
    """An array (cells, cells, width) for each photo, so that all runs that use it share it."""
    key = ascii([backbone_identity(name), photos[0].cache.size, _CELLS]).encode()
    folder = cache_folder("teacher") / hashlib.sha256(key).hexdigest()[:16]
    files = [folder / f"{photo.digest}.npz" for photo in photos]
    if missing := [pair for pair in zip(photos, files, strict=True) if not _is_intact(pair[1])]:
        _compute(name, missing, device)
    return files


def backbone_identity(name: str) -> str:
    """A folder is known by its content, and a published model by its name."""
    folder = Path(name)
    if not folder.is_dir():
        return name
    files = sorted(file for file in folder.iterdir() if file.is_file() and not is_litter(file.name))
    return hashlib.sha256(" ".join(map(digest, files)).encode()).hexdigest()[:32]


def read_features(file: Path) -> np.ndarray:
    with np.load(file) as archive:
        return archive["cells"]


def _is_intact(file: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return archive.testzip() is None
    return False


@torch.inference_mode()
def _compute(name: str, missing: Sequence[tuple[Photo, Path]], device: torch.device) -> None:
    is_siglip = "/" in name or Path(name).is_dir()
    encode = (_siglip_encoder if is_siglip else _timm_encoder)(name, device)
    log.info("The teacher looks at %d photos, once.", len(missing))
    for start in trange(0, len(missing), _BATCH, desc="Teacher", leave=False, disable=None):
        photos, files = zip(*missing[start : start + _BATCH], strict=True)
        frames = [cv2.resize(p.frame, (_SIZE, _SIZE), interpolation=cv2.INTER_AREA) for p in photos]
        images = torch.from_numpy(np.stack(frames)).to(device).permute(0, 3, 1, 2) / 255
        with fast_precision(device):
            maps = functional.adaptive_avg_pool2d(encode(images).float(), _CELLS)
        for file, cells in zip(files, maps.permute(0, 2, 3, 1).half().cpu().numpy(), strict=True):
            with replacing(file) as partial:
                np.savez(partial, cells=cells)


def _timm_encoder(name: str, device: torch.device) -> _Encoder:
    from torchvision.transforms import Normalize

    model = create_timm_model(name, _SIZE, pretrained=True, num_classes=0).to(device).eval()
    normalise = Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"])

    def encode(images: Tensor) -> Tensor:
        features = model.forward_features(normalise(images))
        if features.ndim == 3:
            return _as_map(features)
        is_channels_last = getattr(model, "output_fmt", "NCHW") == "NHWC"
        return features.permute(0, 3, 1, 2) if is_channels_last else features

    return encode


def _siglip_encoder(name: str, device: torch.device) -> _Encoder:
    """The image tower, from huggingface.co or a folder."""
    model = load_tower(name).to(device)
    if model.config.image_size != _SIZE:
        raise InputError(f"the teacher '{name}' is not a SigLIP model for {_SIZE} px")
    return lambda images: _as_map(model(pixel_values=2 * images - 1).last_hidden_state)


def _as_map(tokens: Tensor) -> Tensor:
    """Class and register tokens come first, and have no place."""
    side = math.isqrt(tokens.shape[1])
    return tokens[:, -(side**2) :].transpose(1, 2).unflatten(2, (side, side))
