"""What is on or before the lens: a veil or drops that leave the view usable, or an obstruction."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.augment import blend
from roadweather.data.layers import log_uniform, paint, soften, uneven
from roadweather.data.obstruction import obstruct
from roadweather.media.images import Frame

__all__ = ["add_drops", "obstruct", "veil"]

_CELLS = 128  # what lies on the lens is out of focus, so it is drawn small


def veil(frame: Frame, rng: Generator) -> Frame:
    """A dirty or hazy lens. Unlike fog, it leaves far things as visible as near ones."""
    side, strength = len(frame), rng.uniform(0.15, 1)
    focused = cv2.GaussianBlur(frame, (0, 0), (0.3 + strength * rng.uniform(0, 1)) * side / 256)
    colour = 1 - strength * rng.uniform(0, 0.55)
    faded = cv2.transform(focused, colour * np.eye(3) + (1 - colour) / 3)
    # Dirt scatters the scene's own light, so the veil is brightest around what is bright.
    bloom, own = soften(frame, log_uniform(0.02, 0.12, rng)), rng.uniform(0.15, 0.6)
    warmth, level = rng.normal(0.01, 0.06), np.clip(frame[::8, ::8].mean() * 1.7, 40, 210)
    tint = level * rng.uniform(0.8, 1.25) * np.array([1 + warmth, rng.normal(1, 0.02), 1 - warmth])
    scattered = cv2.transform(bloom, np.column_stack([1.3 * own * np.eye(3), (1 - own) * tint]))
    dirt = uneven(64, int(rng.integers(2, 6)), rng.uniform(0.05, 0.3), rng)
    if rng.random() < 0.5:
        dirt += _smudges(rng) * rng.uniform(0.2, 0.7)
    opacity = (dirt * (0.1 + 0.45 * strength)).clip(0, 0.68)
    return blend(scattered, np.asarray(faded), cv2.resize(opacity, (side, side)))


def add_drops(frame: Frame, rng: Generator) -> Frame:
    """Each drop is a small, blurred lens, which shows its surroundings upside down."""
    x, y = np.meshgrid(*[np.arange(_CELLS, dtype=np.float32)] * 2)
    cover, shine = np.zeros((2, _CELLS, _CELLS), np.float32)
    largest = log_uniform(3.5, 12, rng)
    for _ in range(int(log_uniform(50, 250, rng) / largest)):
        left, top = rng.integers(_CELLS - 3, size=2).tolist()
        radius = largest * rng.uniform(0.35, 1)
        tall = radius * (rng.uniform(1.1, 1.8) if rng.random() < 0.85 else rng.uniform(2.5, 5))
        area = tuple(
            slice(max(0, int(at - reach)), min(_CELLS, int(at + reach) + 1))
            for at, reach in ((top, tall), (left, 1.4 * radius))
        )
        rows, columns = np.ogrid[area]
        across, down = (columns - left) / radius, (rows - top) / tall
        inside = np.hypot(across * (1 - 0.25 * down.clip(-1, 1)), down) < 1
        np.copyto(x[area], left - 2.5 * radius * across, where=inside)
        np.copyto(y[area], top - 2.5 * tall * down, where=inside)
        np.copyto(shine[area], down + 0.25, where=inside)
        cover[area][inside] = 1
    small = cv2.resize(frame, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    seen = cv2.remap(small, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    gain = rng.uniform(0.2, 0.7) * float(small.mean())
    seen = cv2.add(cv2.subtract(seen, paint(-shine, (gain,) * 3)), paint(shine, (gain,) * 3))
    blur = rng.uniform(0.6, 0.8 + largest / 8)
    seen = cv2.resize(cv2.GaussianBlur(seen, (0, 0), blur), frame.shape[:2])
    cover = (1.4 * cv2.GaussianBlur(cover, (0, 0), blur)).clip(0, 1)
    return blend(seen, frame, cv2.resize(cover, frame.shape[:2]))


def _smudges(rng: Generator) -> np.ndarray:
    """Wipe marks and dried spots, from 0 to 1 (64, 64)."""
    marks = np.zeros((64, 64), np.float32)
    for _ in range(rng.integers(2, 10)):
        x, y, width, height, angle = rng.integers((0, 0, 1, 1, 0), (64, 64, 25, 6, 180)).tolist()
        cv2.ellipse(marks, (x, y), (width, height), angle, 0, 360, (rng.uniform(0.3, 1),), -1)
    return cv2.GaussianBlur(marks, (0, 0), rng.uniform(1, 3))
