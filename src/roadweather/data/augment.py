"""The ResNet15 paper's augmentation, as one affine warp."""

import math

import cv2
import numpy as np

from roadweather.core.images import Frame

_ROTATION, _SHEAR = math.radians(15), math.radians(10)
_SHIFT, _ZOOM = 0.1, 0.1

cv2.setNumThreads(0)  # on images this small, its threads only fight with torch's


def resize(frame: Frame, size: int) -> Frame:
    """The whole frame, by the same bilinear rule as the model's own resize."""
    return np.asarray(cv2.resize(frame, (size, size)))


def augment(frame: Frame, size: int, crop: tuple[float, float], rng: np.random.Generator) -> Frame:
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
    return np.asarray(warped)
