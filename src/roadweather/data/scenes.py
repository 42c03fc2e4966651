"""Generated road scenes in four weathers, for the demo, tests and screenshots."""

import hashlib
import shutil
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from filelock import FileLock
from numpy.random import Generator
from PIL import Image

from roadweather.data.fog import add_fog, fog_bank, smooth_noise
from roadweather.media.drawing import jpeg_bytes
from roadweather.media.images import Frame
from roadweather.schema.storage import cache_folder, write_bytes

WEATHERS = ("foggy", "rainy", "snowy", "sunny")
_VERSION = 3  # raise it when the drawing changes
# Sky at the top and at the horizon, ground, road and trees.
_DRY = [(60, 120, 215), (175, 205, 238), (88, 135, 58), (84, 84, 88), (30, 84, 38)]
_PALETTES = {
    "sunny": _DRY,
    "foggy": _DRY,
    "rainy": [(72, 78, 90), (128, 134, 142), (48, 72, 48), (46, 50, 58), (22, 48, 32)],
    "snowy": [(168, 178, 196), (214, 220, 230), (236, 240, 248), (168, 170, 178), (44, 66, 60)],
}


def draw_scene(weather: str, rng: Generator, side: int = 256) -> Frame:
    sky, haze, ground, road, trees = (
        np.array(_PALETTES[weather]) + rng.normal(0, 3, (5, 3)) + rng.normal(0, 8)
    )
    horizon, centre = rng.uniform(0.35, 0.55), rng.uniform(0.35, 0.65)
    height = np.linspace(0, 1, side)[:, None, None]
    backdrop = np.where(height < horizon, sky + (haze - sky) * height / horizon, ground)
    clouds = smooth_noise(side, 6, rng).clip(0, None)[..., None] * 28 * (height < horizon)
    canvas = (backdrop + clouds).clip(0, 255).astype(np.uint8)

    def fill(points: list[tuple[float, float]], colour: np.ndarray) -> None:
        corners = (np.array(points) * side).round().astype(np.int32)
        cv2.fillPoly(canvas, [corners], colour.clip(0, 255).tolist(), cv2.LINE_AA)

    def at(across: float, near: float, up: float = 0) -> tuple[float, float]:
        """Project a point: `across` in road half-widths, `near` from the horizon (0) to 1."""
        x = centre + (0.5 - centre + 0.45 * across) * near
        return x, horizon + (1 - horizon - up) * near

    ridge = [(x, horizon - rng.uniform(0.01, 0.11)) for x in np.linspace(0, 1, 9)]
    fill([(0, horizon), *ridge, (1, horizon)], (ground + haze + trees) / 3)
    fill([at(0, 0), at(-1.1, 1), at(1.1, 1)], road)
    paint = road + 135
    for edge in (-1, 1):
        fill([at(0, 0), at(edge - 0.025, 1), at(edge + 0.025, 1)], paint)
    for far in np.geomspace(0.05, rng.uniform(0.6, 0.8), 7):
        fill(
            [at(-0.025, far), at(0.025, far), at(0.025, far * 1.25), at(-0.025, far * 1.25)], paint
        )
    for near in np.sort(rng.uniform(0.06, 0.7, rng.integers(10, 22))):
        x: Any
        if rng.random() < 0.15:  # a car: wheels, body, window
            x, body = rng.choice([-0.5, 0.5]), rng.uniform(20, 230, 3)
            parts = [(0.2, 0, 0.05, road / 4), (0.24, 0.03, 0.2, body), (0.18, 0.12, 0.18, sky / 3)]
            for half, low, high, colour in parts:
                box = [(-half, low), (half, low), (half, high), (-half, high)]
                fill([at(x + dx, near, up) for dx, up in box], colour)
        else:
            x, tall = rng.choice([-1, 1]) * rng.uniform(1.6, 4), rng.uniform(0.6, 1.1)
            fill(
                [at(x - 0.05, near), at(x + 0.05, near), at(x, near, tall)], np.array([70, 52, 38])
            )
            crown = [at(x - 0.4, near, 0.1), at(x + 0.4, near, 0.1), at(x, near, tall)]
            fill(crown, trees * rng.uniform(0.7, 1.3))

    frame = (canvas + rng.normal(0, 3, (side, side, 1))).clip(0, 255).astype(np.uint8)
    return (
        add_fog(frame, "realistic", rng)
        if weather == "foggy"
        else _precipitate(frame, weather, rng)
    )


def _precipitate(frame: Frame, weather: str, rng: Generator) -> Frame:
    side, slant = len(frame), rng.uniform(-0.3, 0.3)
    for x, y in rng.integers(side, size=(rng.integers(120, 300), 2)).tolist():
        if weather == "rainy":
            length = int(side * rng.uniform(0.02, 0.06))
            cv2.line(
                frame,
                (x, y),
                (x + int(slant * length), y + length),
                (150, 158, 170),
                1,
                cv2.LINE_AA,
            )
        elif weather == "snowy":
            cv2.circle(frame, (x, y), int(rng.integers(1, 3)), (250, 250, 255), -1, cv2.LINE_AA)
    return frame


def demo_folder(scenes: int) -> Path:
    """A cached data folder of `weather4/` and `fog/`, with `scenes` training scenes a class."""
    folder = cache_folder("scenes") / f"v{_VERSION}-{scenes}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        checksum = folder.with_suffix(".sum")
        if not folder.exists() or (checksum.exists() and checksum.read_bytes() != _sum(folder)):
            partial = folder.with_suffix(".partial")
            for outdated in (partial, folder):
                shutil.rmtree(outdated, ignore_errors=True)
            _write_scenes(partial, scenes)
            write_bytes(checksum, _sum(partial))
            partial.rename(folder)
    return folder


def _sum(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.rglob("*.jpg"))))).digest()


def _write_scenes(root: Path, scenes: int) -> None:
    few = max(2, scenes // 4)
    contents = [("fog/clear", "sunny", 2 * scenes)]
    for weather in WEATHERS:
        contents += [
            (f"weather4/train/{weather}", weather, scenes),
            (f"weather4/test/{weather}", weather, few),
        ]
    for split in ("val", "test"):
        contents += [
            (f"fog/real/{split}/foggy", "foggy", few),
            (f"fog/real/{split}/clear", "sunny", few),
        ]
    rng = np.random.default_rng(0)
    for place, weather, count in contents:
        (root / place).mkdir(parents=True)
        for number in range(count):
            Image.fromarray(draw_scene(weather, rng)).save(
                root / place / f"{number:04}.jpg", quality=90
            )


def write_examples(folder: Path) -> list[Path]:
    """Scenes that no demo model has trained on. A file that is already there is kept."""
    rng = np.random.default_rng(7)
    frames = {weather: draw_scene(weather, rng, 512) for weather in WEATHERS}
    frames["fog-bank"] = add_fog(frames["sunny"], "realistic", rng, fog_bank(512, rng))
    files = [folder / f"scene-{name}.jpg" for name in frames]
    for file, frame in zip(files, frames.values(), strict=True):
        if not file.exists():
            write_bytes(file, jpeg_bytes(Image.fromarray(frame)))
    return files
