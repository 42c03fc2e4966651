"""What identifies a photo: its bytes, and what it looks like."""

import hashlib
from pathlib import Path

import numpy as np
from PIL import Image

from roadweather.media.images import Frame

_SIDE, _BANDS = 32, 12
_COSINES = np.cos(np.outer(np.arange(_BANDS), np.arange(_SIDE) + 0.5) * np.pi / _SIDE)
# Low frequencies are strong and alike in all outdoor photos, so they are weighted down.
_WEIGHTS = np.hypot(*np.indices((_BANDS, _BANDS))) ** 1.5
SIGNATURE_LENGTH = _BANDS**2


def signature(frame: Frame) -> np.ndarray:
    """A unit vector of the picture's coarse structure; zero for a picture that has none."""
    grey = Image.fromarray(frame).convert("L").resize((_SIDE, _SIDE), Image.Resampling.BOX)
    spectrum = (_COSINES @ np.asarray(grey) @ _COSINES.T * _WEIGHTS).ravel()
    length = np.linalg.norm(spectrum)
    return (spectrum / length if length > 1 else spectrum * 0).astype(np.float32)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]
