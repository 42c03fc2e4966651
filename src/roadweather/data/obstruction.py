"""A view that is mostly lost, to something on the lens or to broken data."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.augment import blend
from roadweather.data.fog import smooth_noise
from roadweather.data.layers import brightness, log_uniform, paint, rough_noise, soften, uneven
from roadweather.data.lettering import pick
from roadweather.media.images import Frame

_CELLS = 128  # what lies on the lens is out of focus, so it is drawn small

type _Obstacle = tuple[np.ndarray, np.ndarray]  # its picture, and its opacity


def obstruct(frame: Frame, rng: Generator) -> Frame:
    """Most of the view is lost. Each cause has colour, texture or edges that fog has not."""
    if rng.random() < 0.13:
        return _half_decoded(frame, rng)
    small: np.ndarray = cv2.resize(frame, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    thing, cover = pick(
        (_leaves, _hand, _bag, _tape, _mud, _ice, _ice, _web, _defocus, _wall), rng
    )(small, rng)
    size = frame.shape[:2]
    return blend(cv2.resize(thing, size), frame, cv2.resize(cover, size))


def _most_of(field: np.ndarray, edge: float, rng: Generator) -> np.ndarray:
    """Opaque where the field is highest, on 70% of the frame or more."""
    level = float(np.quantile(field[::4, ::4], max(0, rng.uniform(-0.03, 0.3))))
    return (1 + (field - level) / (edge * float(field.std()))).clip(0, 1)


def _slope(rng: Generator) -> np.ndarray:
    """Distance from the centre in a random direction, in shares of the side."""
    axis, angle = np.linspace(-0.5, 0.5, _CELLS, dtype=np.float32), rng.uniform(0, 2 * np.pi)
    return axis * float(np.cos(angle)) + axis[:, None] * float(np.sin(angle))


def _creases(cells: int, rng: Generator) -> np.ndarray:
    """Folds that are lit from one side, with unit variance."""
    height = (
        np.abs(smooth_noise(_CELLS, cells, rng)) + np.abs(smooth_noise(_CELLS, 2 * cells, rng)) / 3
    )
    lit = cv2.Sobel(height, cv2.CV_32F, 1, 0)
    return lit / lit.std()


def _leaves(small: Frame, rng: Generator) -> _Obstacle:
    colour = np.array(
        pick(((60, 105, 35), (35, 60, 25), (115, 145, 45), (135, 90, 35), (70, 70, 70)), rng)
    )
    picture, size = paint(uneven(_CELLS, 5, 0.4, rng), colour / 2), log_uniform(18, 90, rng)
    outline = np.linspace(-1, 1, 12)
    outline = np.r_[outline + 0.5j * (1 - outline**2), -outline - 0.5j * (1 - outline**2)]
    ribs = np.array(
        [
            [-1, 1],
            *([at, at + 0.3 + way] for at in (-0.7, -0.4, -0.1, 0.2) for way in (0.35j, -0.35j)),
        ]
    )
    for _ in range(3 + int(12000 / size**2)):
        turn, centre = size * np.exp(2j * np.pi * rng.random()), complex(*rng.uniform(0, _CELLS, 2))
        blade, veins = (
            (shape * turn + centre)[..., None].view(float).astype(np.int32)
            for shape in (outline, ribs)
        )
        shade = colour * rng.uniform(0.45, 1.6) * rng.normal(1, 0.07, 3)
        cv2.fillPoly(picture, [blade], shade.tolist())
        cv2.polylines(picture, list(veins), False, (shade * 1.3).tolist())
    return soften(picture, log_uniform(0.006, 0.03, rng)), _most_of(
        smooth_noise(_CELLS, 5, rng), 0.3, rng
    )


def _hand(small: Frame, rng: Generator) -> _Obstacle:
    skin = np.array(pick(((220, 160, 130), (150, 95, 70), (190, 55, 30), (70, 40, 32)), rng))
    across = (
        _slope(rng) * rng.uniform(4, 13) + 0.25 * smooth_noise(_CELLS, 3, rng) + rng.uniform(0, 3)
    )
    fingers = np.abs(np.sin(across)) ** 0.5
    shading = (0.3 + 0.7 * fingers) * uneven(_CELLS, 3, 0.25, rng)
    cover = _most_of(fingers + 2 * _slope(rng), 0.4, rng)
    return soften(paint(shading, skin), rng.uniform(0.01, 0.035)), soften(cover, 0.015)


def _bag(small: Frame, rng: Generator) -> _Obstacle:
    colours = (
        (28, 28, 32),
        (50, 50, 55),
        (40, 90, 180),
        (200, 200, 195),
        (215, 130, 40),
        (150, 120, 85),
    )
    colour, folds = np.array(pick(colours, rng)), _creases(int(rng.integers(3, 7)), rng)
    picture: np.ndarray = paint(
        (1 + 0.22 * folds) * uneven(_CELLS, 3, 0.25, rng), colour * rng.normal(1, 0.06, 3)
    )
    picture = cv2.add(picture, paint(folds - 1.3, (rng.uniform(10, 70),) * 3))
    cover = _most_of(_slope(rng) + 0.08 * smooth_noise(_CELLS, 4, rng), 0.15, rng)
    return soften(picture, log_uniform(0.005, 0.02, rng)), cover


def _tape(small: Frame, rng: Generator) -> _Obstacle:
    colour = pick(
        ((175, 130, 70), (22, 22, 24), (120, 122, 128), (205, 185, 60), (45, 95, 170)), rng
    )
    across = _slope(rng) + 0.006 * rough_noise(_CELLS, 4, rng)
    strips = across * rng.uniform(2, 4) + rng.random()
    shading = (0.6 + 0.55 * (strips - np.floor(strips)) + 0.05 * _creases(5, rng)) * uneven(
        _CELLS, 3, 0.2, rng
    )
    return soften(paint(shading, colour), rng.uniform(0.005, 0.02)), _most_of(across, 0.1, rng)


def _mud(small: Frame, rng: Generator) -> _Obstacle:
    colour = rng.uniform(40, 140) * np.array(
        [1, 1 - (earth := rng.uniform(0.05, 0.25)), 1 - 2 * earth]
    )
    thickness = rough_noise(_CELLS, int(rng.integers(3, 9)), rng, rng.uniform(0.5, 0.8))
    picture = paint(np.exp(-0.25 * thickness + 0.08 * rough_noise(_CELLS, 12, rng, 0.8)), colour)
    return soften(picture, log_uniform(0.004, 0.015, rng)), _most_of(thickness, 0.25, rng)


def _ice(small: Frame, rng: Generator) -> _Obstacle:
    """Lumps of snow, which are darker where thick, or ice that scrambles the scene."""
    lumps = rough_noise(_CELLS, int(rng.integers(3, 7)), rng, rng.uniform(0.55, 0.8))
    relief: np.ndarray = cv2.Sobel(lumps, cv2.CV_32F, 0, 1)
    relief /= relief.std()
    cool, level = rng.uniform(0, 0.15), np.clip(small.mean() * rng.uniform(1.3, 2), 90, 215)
    shading = 1 - rng.uniform(0.1, 0.2) * lumps + rng.uniform(0.05, 0.11) * relief
    picture = paint(shading, level * np.array([1 - cool, 1, 1 + cool]))
    if rng.random() < 0.4:
        x, y = np.meshgrid(*[np.arange(_CELLS, dtype=np.float32)] * 2)
        x, y = x + 20 * lumps, y + 20 * smooth_noise(_CELLS, 12, rng)
        seen = cv2.remap(soften(small, 0.02), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        picture = np.asarray(cv2.addWeighted(picture, 0.5, seen, 0.55, 0))
    cover = _most_of(lumps + rng.uniform(0, 8) * _slope(rng), 0.12, rng)
    return soften(picture, log_uniform(0.003, 0.012, rng)), cover


def _web(small: Frame, rng: Generator) -> _Obstacle:
    """Threads so bright in the infrared light that the camera darkens all else."""
    hub, spokes = rng.uniform(0, _CELLS, 2), int(rng.integers(7, 18))
    angles = (np.arange(spokes) + rng.uniform(-0.4, 0.4, spokes)) * 2 * np.pi / spokes
    rays = np.stack([np.cos(angles), np.sin(angles)], 1)
    threads = [np.array([hub, hub + 200 * ray]) for ray in rays]
    threads += [
        hub + rays * radius * rng.normal(1, 0.06, (spokes, 1))
        for radius in range(8, 150, rng.integers(7, 22))
    ]
    if rng.random() < 0.4:
        threads = list(rng.uniform(-60, _CELLS + 60, (spokes, 3, 2)))
    sharp, near = np.zeros((2, _CELLS, _CELLS), np.float32)
    cv2.polylines(sharp, [thread.astype(np.int32) for thread in threads], True, (1,))
    for ends in rng.integers(-40, _CELLS + 40, (rng.integers(2, 6), 2, 2)).tolist():
        cv2.line(near, ends[0], ends[1], (rng.uniform(0.4, 1),), int(rng.integers(4, 18)))
    if rng.random() < 0.4:  # the spider
        cv2.circle(near, hub.astype(int).tolist(), int(rng.integers(10, 28)), (1.3,), cv2.FILLED)
    glow = soften(sharp, log_uniform(0.005, 0.014, rng)) * rng.uniform(1, 2) + soften(near, 0.025)
    glow = glow * uneven(_CELLS, 4, 0.35, rng) + soften(brightness(small), 0.02) / 1500 + 0.04
    return paint(
        glow, pick(((230, 230, 230), (230, 230, 230), (235, 205, 240)), rng)
    ), np.ones_like(glow)


def _defocus(small: Frame, rng: Generator) -> _Obstacle:
    """The blur of a wide-open lens: discs, which keep the scene's contrast and colour."""
    radius = int(rng.integers(4, 9))
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2).astype(np.float32)
    light = (cv2.resize(small, (80, 80), interpolation=cv2.INTER_AREA) / np.float32(255)) ** 3
    blurred = np.cbrt(cv2.filter2D(light, -1, disc / disc.sum()).clip(0))
    # A dull scene would turn into an even grey, which is what fog looks like.
    gain = max(1, 0.17 / (float(blurred.std((0, 1)).mean()) + 0.02))
    blurred = (blurred - blurred.mean()) * gain + blurred.mean()
    return (blurred * 255).clip(0, 255).astype(np.uint8), np.ones((80, 80), np.float32)


def _wall(small: Frame, rng: Generator) -> _Obstacle:
    """Bricks, panels or planks, seen at a slant."""
    colours = ((150, 80, 60), (140, 138, 130), (200, 185, 150), (95, 70, 45), (80, 95, 110))
    rows, columns = np.indices((_CELLS, _CELLS))
    height, width = pick(((12, 28), (20, 44), (64, 90), (14, 300), (300, 12)), rng)
    columns = columns + rows // height % 2 * width // 2
    joints = (rows % height < 2) | (columns % width < 2)
    shades = rng.normal(1, 0.09, (12, 24))[rows // height, columns // width]
    face: np.ndarray = np.where(joints, pick((0.4, 0.6, 1.4), rng), shades).astype(np.float32)
    slant = np.eye(3) + rng.normal(0, 1, (3, 3)) * [
        [0.1, 0.15, 20],
        [0.15, 0.1, 20],
        [1e-3, 1e-3, 0],
    ]
    face = cv2.warpPerspective(face, slant, (_CELLS, _CELLS), borderMode=cv2.BORDER_REFLECT)
    face *= (1 + 0.07 * rough_noise(_CELLS, 4, rng, 0.95)) * uneven(_CELLS, 3, 0.18, rng)
    picture = soften(paint(face, pick(colours, rng)), log_uniform(0.003, 0.012, rng))
    return picture, _most_of(_slope(rng), 0.04, rng)


def _half_decoded(frame: Frame, rng: Generator) -> Frame:
    """The data ended early. Decoders fill in grey or green, or repeat the last row."""
    side, broken = len(frame), frame.copy()
    top, block = int(side * rng.uniform(0.06, 0.48)), max(1, side // int(rng.integers(25, 60)))
    fills = (
        (128, 128, 128),
        (128, 128, 128),
        (128, 128, 128),
        (0, 135, 0),
        (0, 0, 0),
        frame[top],
        frame[top],
    )
    filled = np.broadcast_to(np.array(pick(fills, rng), np.uint8), (side, 3))
    left = int(rng.integers(side))
    broken[top + block :], broken[top : top + block, left:] = filled, filled[left:]
    if rng.random() < 0.3:
        for row in rng.integers(top, side, rng.integers(1, 6)):
            broken[row:] = cv2.add(broken[row:], (*rng.normal(0, 25, 3), 0))
    return broken
