"""Small steps that the generated effects share. A field is float32 (side, side)."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.fog import smooth_noise
from roadweather.media.images import Frame

type Colour = np.ndarray | tuple[float, float, float]


def rough_noise(side: int, cells: int, rng: Generator, decay: float = 0.55) -> np.ndarray:
    """A field of unit variance with blotches from `cells` across down to a few pixels."""
    field: np.ndarray = rng.standard_normal((cells, cells), np.float32)
    strength = 1.0
    while len(field) < 48:
        strength *= decay
        finer = cv2.pyrUp(field)
        field = finer + strength * rng.standard_normal(finer.shape, np.float32)
    return cv2.resize((field - field.mean()) / field.std(), (side, side))


def uneven(side: int, cells: int, spread: float, rng: Generator) -> np.ndarray:
    """A smooth field of factors around 1."""
    return cv2.resize(np.exp(smooth_noise(32, cells, rng) * spread), (side, side))


def soften(picture: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur, by `sigma` shares of the side. A wide one is done on fewer pixels."""
    cells = min(len(picture), max(8, round(1.5 / sigma)))
    small = cv2.resize(picture, (cells, cells), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma * cells), picture.shape[:2])


def paint(field: np.ndarray, colour: Colour) -> Frame:
    """A colour at the brightness that the field gives, where 1 is the colour itself."""
    lit = np.maximum(field, 0)
    return np.asarray(cv2.merge([cv2.convertScaleAbs(lit, alpha=float(gain)) for gain in colour]))


def brightness(frame: Frame) -> np.ndarray:
    """A field from 0 to 255."""
    return cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(low * (high / low) ** rng.random())
