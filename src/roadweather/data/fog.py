"""Synthetic fog by the scattering model I = J t + A (1 - t)."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.core.blocks import block_boxes
from roadweather.core.images import Frame
from roadweather.data.settings import FogStyle

MAX_TRANSMISSION = 0.7
BANK_COVER = (0.2, 0.8)


def add_fog(
    frame: Frame, style: FogStyle, rng: Generator, cover: np.ndarray | None = None
) -> Frame:
    """Fog over the whole frame, or only where `cover` (side, side), from 0 to 1, says."""
    scene = frame.astype(np.float32)
    if style == "paper":
        airlight = np.full_like(scene, 255)
        opacity = np.full(frame.shape[:2], 1 - rng.uniform(0, MAX_TRANSMISSION), np.float32)
    else:
        airlight, opacity = _airlight(frame, rng), _opacity(frame, rng)
        if cover is not None:  # a bank must show wherever it lies, also close to the camera
            opacity = np.maximum(opacity, np.float32(rng.uniform(1 - MAX_TRANSMISSION, 0.8)))
    if cover is not None:
        opacity *= cover
    if style == "realistic":  # forward scattering softens what lies in the fog
        softened = cv2.GaussianBlur(scene, (0, 0), rng.uniform(0.4, 1.6) * len(frame) / 256)
        scene = np.asarray(cv2.blendLinear(softened, scene, opacity, 1 - opacity))
    return np.asarray(cv2.convertScaleAbs(cv2.blendLinear(airlight, scene, opacity, 1 - opacity)))


def fog_bank(side: int, rng: Generator) -> np.ndarray:
    """A soft-edged mask (side, side) that passes 0.5 on 20 to 80% of the frame."""
    field = smooth_noise(side, int(rng.integers(2, 4)), rng)
    edge = np.float32(np.quantile(field[::4, ::4], 1 - rng.uniform(*BANK_COVER)))
    return np.clip(0.5 + (field - edge) / (field.std() * rng.uniform(0.15, 0.6)), 0, 1)


def foggy_blocks(cover: np.ndarray, grid: int) -> np.ndarray:
    """1 for each block that is at least half covered."""
    boxes = block_boxes(len(cover), len(cover), grid)
    shares = [(cover[top:bottom, left:right] >= 0.5).mean() for left, top, right, bottom in boxes]
    return (np.array(shares) >= 0.5).astype(np.int64)


def smooth_noise(side: int, cells: int, rng: Generator) -> np.ndarray:
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)


def _opacity(frame: Frame, rng: Generator) -> np.ndarray:
    """1 - t over flat ground that recedes to a horizon, with uneven density."""
    side = len(frame)
    if rng.random() < 0.1:
        return np.full((side, side), rng.uniform(0.45, 0.9), np.float32)
    height = np.linspace(0, 1, side, dtype=np.float32)[:, None]
    horizon = rng.uniform(-0.1, 0.6)
    distance = (1 - horizon) / np.maximum(height - horizon, rng.uniform(0.05, 0.25))
    across = np.linspace(-1, 1, side, dtype=np.float32) - rng.uniform(-0.6, 0.6)
    distance = distance / (1 + rng.uniform(0, 1.5) * across**2)  # roadsides are nearer
    distance *= np.exp(smooth_noise(side, 4, rng) * rng.uniform(0, 0.35))
    if rng.random() < 0.6:  # dark things, such as trees, often stand in front of the fog
        brightness = cv2.blur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (3, 3)).astype(np.float32)
        distance *= np.clip(brightness / max(float(brightness.mean()), 1), 0.3, 1.6)
    # The far quarter of the picture keeps between a third of its contrast and next to none.
    density = np.exp(rng.uniform(np.log(1.1), np.log(4.5))) / np.quantile(distance[::8, ::8], 0.75)
    return np.minimum(1 - np.exp(-float(density) * distance), 0.985).astype(np.float32)


def _airlight(frame: Frame, rng: Generator) -> np.ndarray:
    """Grey or tinted by day; by night dim, and glowing around the lights."""
    side = len(frame)
    is_night = frame[::8, ::8].mean() < 70 or rng.random() < 0.08
    level = rng.uniform(45, 130) if is_night else rng.uniform(115, 235)
    warmth = rng.uniform(-0.25, 0.25) if is_night else rng.normal(-0.01, 0.045)
    colour = level * np.array([1 + warmth, 1 + rng.normal(0, 0.012), 1 - warmth])
    shading = (
        1
        + rng.standard_normal((3, 3, 1)) * 0.04
        + np.reshape([1, 0, -1], (3, 1, 1)) * rng.uniform(0, 0.2)
    )
    light = cv2.resize(
        (colour * shading).astype(np.float32), (32, 32), interpolation=cv2.INTER_CUBIC
    )
    if is_night:
        lamps = cv2.resize(np.maximum(frame, 200) - 200, (32, 32), interpolation=cv2.INTER_AREA)
        light += cv2.GaussianBlur(lamps.astype(np.float32), (0, 0), 2.5) * rng.uniform(2, 8)
    return cv2.resize(light.clip(0, 255), (side, side))
