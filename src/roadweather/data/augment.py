"""New views of photos: the ResNet15 paper's augmentation as one warp, and swapped backdrops."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from roadweather.media.images import Frame

_ROTATION, _SHEAR = math.radians(15), math.radians(10)
_SHIFT, _ZOOM = 0.1, 0.1
WHOLE = np.eye(2, 3, dtype=np.float32)

cv2.setNumThreads(0)  # on images this small, its threads only fight with torch's


class View(NamedTuple):
    pixels: Frame
    to_frame: np.ndarray
    """The affine map (2, 3) from a place in the view to one in the frame, both from -1 to 1."""


def resize(frame: Frame, size: int) -> View:
    """The whole frame, by the same bilinear rule as the model's own resize."""
    return View(np.asarray(cv2.resize(frame, (size, size))), WHOLE)


def augment(frame: Frame, size: int, crop: tuple[float, float], rng: np.random.Generator) -> View:
    """Random crop, rotation, flip, shift, shear and zoom. `crop` bounds the crop's side share."""
    side = round(len(frame) * rng.uniform(*crop))
    top, left = rng.integers(len(frame) - side + 1, size=2)
    turn, shear, zoom, shift_x, shift_y, flip = rng.uniform(-1, 1, 6)
    cos, sin = math.cos(turn * _ROTATION), math.sin(turn * _ROTATION)
    linear = np.array([[cos, -sin], [sin, cos]]) @ [
        [math.copysign(1, flip), math.tan(shear * _SHEAR)],
        [0, 1],
    ]
    linear *= side / size / (1 + zoom * _ZOOM)
    centre = (side - 1) / 2 + side * _SHIFT * np.array([shift_x, shift_y])
    to_source = np.column_stack([linear, centre - linear.sum(axis=1) * (size - 1) / 2])
    warped = cv2.warpAffine(
        frame[top : top + side, left : left + side],
        to_source,
        (size, size),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    middle = (2 * (centre + np.array([left, top])) + 1) / len(frame) - 1
    to_frame = np.column_stack([linear * size / len(frame), middle])
    return View(np.asarray(warped), to_frame.astype(np.float32))


def reframe(frame: Frame, crop: tuple[float, float], rng: np.random.Generator) -> Frame:
    """Another camera's view of the scene, at the same size: no streaks at its rim give it away."""
    side = len(frame)
    height, width = (side * rng.uniform(*crop, 2)).round().astype(int)
    top, left = rng.integers(side - height + 1), rng.integers(side - width + 1)
    part = cv2.resize(frame[top : top + height, left : left + width], (side, side))
    return np.asarray(cv2.flip(part, 1) if rng.random() < 0.5 else part)


def swap_backdrop(ground: Frame, backdrop: Frame, rng: np.random.Generator) -> Frame:
    """The lower part of one picture, fading into the upper part of the other."""
    height = np.linspace(0, 1, len(ground), dtype=np.float32)
    share = ((height - rng.uniform(0.4, 0.62)) * 8 + 0.5).clip(0, 1)
    return blend(ground, backdrop, share[:, None])


def blend(over: np.ndarray, under: Frame, opacity: np.ndarray) -> Frame:
    """`opacity` is float32, for each pixel or each row."""
    opacity = np.ascontiguousarray(np.broadcast_to(opacity, under.shape[:2]))
    return np.asarray(cv2.blendLinear(over, under, opacity, 1 - opacity))
