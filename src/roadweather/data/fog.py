"""Synthetic fog by the scattering model I = J t + A (1 - t)."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.augment import blend
from roadweather.data.night import is_dark, light_lamps, nightfall
from roadweather.data.settings import FogStyle
from roadweather.media.images import Frame
from roadweather.schema.heads import block_boxes

MAX_TRANSMISSION = 0.7
BANK_COVER = (0.2, 0.8)


def add_fog(
    frame: Frame, style: FogStyle, rng: Generator, cover: np.ndarray | None = None
) -> Frame:
    """Fog over the whole frame, or only where `cover` (side, side), from 0 to 1, says."""
    if style == "paper":
        opacity = np.full(frame.shape[:2], 1 - rng.uniform(0, MAX_TRANSMISSION), np.float32)
        return blend(np.full_like(frame, 255), frame, opacity * (1 if cover is None else cover))

    frame, is_night = nightfall(frame, rng) if cover is None else (frame, is_dark(frame))
    opacity = _opacity(frame, rng)
    if cover is not None:  # a bank must show wherever it lies, also close to the camera
        opacity = cover * np.maximum(opacity, np.float32(rng.uniform(1 - MAX_TRANSMISSION, 0.8)))
    fogged = scatter(frame, opacity, is_night, rng)
    return fogged if cover is not None else light_lamps(fogged, is_night, rng)


def scatter(frame: Frame, opacity: np.ndarray, is_night: bool, rng: Generator) -> Frame:
    """`opacity` (side, side) is 1 - t."""
    # Forward scattering softens what lies in the fog.
    softened = cv2.GaussianBlur(frame, (0, 0), rng.uniform(0.4, 1.6) * len(frame) / 256)
    return blend(_airlight(frame, is_night, rng), blend(softened, frame, opacity), opacity)


def vary_fog(frame: Frame, rng: Generator) -> Frame:
    """Real fog as a road has it. Web photos of fog seldom show the night, or any lamp."""
    return light_lamps(*nightfall(frame, rng), rng)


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
    if rng.random() < 0.1:
        return np.full(frame.shape[:2], rng.uniform(0.45, 0.9), np.float32)
    distance = distances(frame, rng)
    # The far quarter of the detail keeps at most a quarter of its contrast.
    return opacity_at(distance * np.exp(rng.uniform(np.log(1.3), np.log(4))))


def opacity_at(optical_depth: np.ndarray) -> np.ndarray:
    return np.minimum(1 - np.exp(-optical_depth.astype(np.float32)), 0.985)


def distances(frame: Frame, rng: Generator) -> np.ndarray:
    """A guess: flat ground that recedes to a horizon. A quarter of the detail lies beyond 1."""
    side = len(frame)
    height = np.linspace(0, 1, side, dtype=np.float32)[:, None]
    horizon = rng.uniform(-0.1, 0.6)
    distance = (1 - horizon) / np.maximum(height - horizon, rng.uniform(0.05, 0.25))
    across = np.linspace(-1, 1, side, dtype=np.float32) - rng.uniform(-0.6, 0.6)
    distance = distance / (1 + rng.uniform(0, 1.5) * across**2)  # roadsides are nearer
    distance *= np.exp(smooth_noise(side, 4, rng) * rng.uniform(0, 0.35))
    brightness = cv2.blur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (3, 3)).astype(np.float32)
    if rng.random() < 0.5:  # dark things, such as trees, often stand in front of the fog
        distance *= np.clip(brightness / max(float(brightness.mean()), 1), 0.5, 1.5)
    # Measured by area, fog could cover an empty sky and leave a crisp horizon, which is only an
    # overcast day.
    detail = cv2.Laplacian(brightness, cv2.CV_32F)[::4, ::4] ** 2 + 1e-3
    return distance / np.quantile(distance[::4, ::4], 0.75, weights=detail, method="inverted_cdf")


def _airlight(frame: Frame, is_night: bool, rng: Generator) -> Frame:
    """Grey or tinted by day; by night dim, and bright only around what is lit."""
    level = np.exp(rng.uniform(np.log(30), np.log(130))) if is_night else rng.uniform(105, 235)
    warmth = rng.uniform(-0.35, 0.35) if is_night else rng.normal(-0.01, 0.045)
    colour = level * np.array([1 + warmth, 1 + rng.normal(0, 0.015), 1 - warmth])
    shading = (
        1
        + rng.standard_normal((3, 3, 1)) * (0.2 if is_night else 0.04)
        + np.reshape([1, 0, -1], (3, 1, 1)) * rng.uniform(0, 0.2)
    )
    light = cv2.resize(
        (colour * shading).astype(np.float32), (32, 32), interpolation=cv2.INTER_CUBIC
    )
    if is_night:
        lit = cv2.resize(np.maximum(frame, 180) - 180, (32, 32), interpolation=cv2.INTER_AREA)
        light += cv2.GaussianBlur(lit.astype(np.float32), (0, 0), 2.5) * rng.uniform(1, 5)
    return cv2.resize(light.clip(0, 255), frame.shape[:2]).astype(np.uint8)
