"""Night and lamps for foggy pictures."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.augment import blend
from roadweather.data.camera import darken
from roadweather.media.images import Frame

_NIGHTFALL = 0.2  # the chance that a day photo is darkened
_LAMP_CELLS = 96


def nightfall(frame: Frame, rng: Generator) -> tuple[Frame, bool]:
    """The frame, sometimes turned to night, and whether it shows a night."""
    dark = is_dark(frame)
    if dark or rng.random() > _NIGHTFALL:
        return frame, dark
    # Street lamps leave the near ground bright, and tint it.
    warmth = rng.uniform(-0.2, 0.5)
    lit = cv2.multiply(frame, (1.0, 1 - warmth / 2, 1 - warmth, 0))
    reach = np.linspace(-0.5, rng.uniform(0, 1.5), len(frame), dtype=np.float32).clip(0, 1)
    return blend(lit, darken(frame, rng), reach[:, None]), True


def light_lamps(frame: Frame, is_night: bool, rng: Generator) -> Frame:
    """Head lamps in pairs, and by night street lamps with their cones. Fog gives each a halo."""
    if rng.random() > (0.8 if is_night else 0.25):
        return frame
    axis = np.linspace(0, 1, _LAMP_CELLS, dtype=np.float32)
    light = np.zeros((_LAMP_CELLS, _LAMP_CELLS, 3), np.float32)
    for _ in range(rng.integers(1, 7 if is_night else 4)):
        is_street_lamp = is_night and rng.random() < 0.5
        x, y = rng.uniform(0.05, 0.95), rng.uniform(*((0, 0.5) if is_street_lamp else (0.4, 0.8)))
        size = float(np.exp(rng.uniform(np.log(0.005), np.log(0.03 if is_night else 0.016))))
        glow, below = np.zeros(light.shape[:2], np.float32), axis[:, None] - y
        for centre in [x] if is_street_lamp else [x - 2.5 * size, x + 2.5 * size]:
            distance = np.hypot(axis - centre, below) / size + 1e-3
            glow += 1.5 / (1 + distance**2) + (0.4 if is_night else 0.1) / (1 + (distance / 4) ** 2)
        if is_street_lamp and rng.random() < 0.5:
            glow += 0.4 * (below / size / distance).clip(0) ** 4 / (1 + (distance / 12) ** 2)
        warmth = rng.uniform(-0.2, 0.7)
        tint = (1, 1 - warmth / 2.5, 1 - warmth) if rng.random() < 0.9 else (1, 0.15, 0.1)
        light += cv2.merge([glow * gain for gain in tint])
    unlit = cv2.resize(cv2.convertScaleAbs(np.exp(-light), alpha=255), frame.shape[:2])
    return np.asarray(255 - cv2.multiply(255 - frame, unlit, scale=1 / 255), np.uint8)


def is_dark(frame: Frame) -> bool:
    return bool(frame[::8, ::8].mean() < 75)
