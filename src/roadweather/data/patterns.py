"""Test pictures and static, as a video encoder sends them when it has no camera."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.lettering import pick
from roadweather.media.images import Frame

_BARS = np.array([[int(bit) for bit in f"{rgb:03b}"] for rgb in (7, 6, 3, 2, 5, 4, 1, 0)])


def draw_pattern(side: int, aspect: float, rng: Generator) -> Frame:
    """`aspect` is the width over the height of the picture before it was squeezed."""
    pattern = pick((_colour_bars, _colour_bars, _test_card, _chequers, _ramps, _static), rng)
    return pattern(side, aspect, rng)


def _stretch(cells: np.ndarray, width: int, height: int) -> Frame:
    cells = np.atleast_3d(cells).clip(0, 255).astype(np.uint8) * np.ones(3, np.uint8)
    return np.asarray(cv2.resize(cells, (width, height), interpolation=cv2.INTER_NEAREST))


def _strip(width: int, rng: Generator) -> Frame:
    """One row of bars, grey steps, a grating or dark patches."""
    rows = (
        _BARS[None, :: pick((1, -1), rng)] * rng.uniform(170, 255),
        np.linspace(0, 255, pick((5, 8, 11, 256), rng))[None, :: pick((1, -1), rng)],
        127 + 127 * np.sin(np.linspace(2, rng.uniform(8, 16), 256) ** 2)[None],
        np.array([[(0, 33, 76), (255,) * 3, (50, 0, 106), (19,) * 3, (5,) * 3, (25,) * 3]]),
        (_BARS[6::-1] * (np.arange(7) % 2 == 0)[:, None] * 190)[None],
    )
    return _stretch(pick(rows, rng), width, 1)


def _colour_bars(side: int, aspect: float, rng: Generator) -> Frame:
    bars = _BARS[: rng.integers(7, 9)] * rng.uniform(170, 255) + rng.uniform(0, 25)
    frame = _stretch((rng.permutation(bars) if rng.random() < 0.2 else bars)[None], side, side)
    for top in np.sort(rng.uniform(0.55, 0.92, rng.integers(4))):
        frame[int(top * side) :] = _strip(side, rng)
    return frame.transpose(1, 0, 2).copy() if rng.random() < 0.1 else frame


def _test_card(side: int, aspect: float, rng: Generator) -> Frame:
    grey, rows = int(rng.integers(230)), int(rng.integers(6, 16))
    frame, ink = np.full((side, side, 3), grey, np.uint8), (255 * (grey < 160),) * 3
    frame[np.linspace(0, side - 1, rows).astype(int)] = ink
    frame[:, np.linspace(0, side - 1, int(rows * aspect)).astype(int)] = ink
    bands = np.vstack([_strip(side, rng) for _ in range(rng.integers(4, 9))])
    radius = side * rng.uniform(0.3, 0.48)
    centre, axes = (side // 2,) * 2, (int(radius / aspect), int(radius))
    disc = cv2.ellipse(np.zeros((side, side), np.uint8), centre, axes, 0, 0, 360, (1,), cv2.FILLED)
    if rng.random() < 0.75:
        cv2.copyTo(_stretch(bands, side, side), disc, frame)
    cv2.ellipse(frame, centre, axes, 0, 0, 360, ink, 1 + side // 200, cv2.LINE_AA)
    for corner in np.array([(1, 1), (1, 7), (7, 1), (7, 7)])[: 4 * rng.integers(2)] * side // 8:
        for size in (side / 10, side / 20):
            axes = (int(size / aspect), int(size))
            cv2.ellipse(frame, corner.tolist(), axes, 0, 0, 360, ink, 1, cv2.LINE_AA)
    return frame


def _chequers(side: int, aspect: float, rng: Generator) -> Frame:
    rows = int(rng.integers(3, 24))
    shape = (rows, int(rows * aspect))
    if rng.random() < 0.25:
        return _stretch(rng.integers(256, size=(*shape, 3)), side, side)
    colours = rng.integers((0, 150), (140, 256), (pick((1, 1, 3), rng), 2)).T
    return _stretch(colours[np.indices(shape).sum(0) % 2], side, side)


def _ramps(side: int, aspect: float, rng: Generator) -> Frame:
    """Always across, since a smooth grey ramp from top to bottom could be fog."""
    colours = rng.permutation(_BARS[:7])[: rng.integers(1, 6), None]
    ramp = np.linspace(0, 255, pick((6, 10, 16, 64), rng))[:: pick((1, -1), rng), None]
    return _stretch(colours * ramp, side, side)


def _static(side: int, aspect: float, rng: Generator) -> Frame:
    rows = int(side * rng.uniform(0.3, 1))
    grain = rng.integers(
        0, 256, (rows, int(rows * rng.uniform(0.3, 1)), pick((1, 1, 3), rng)), np.uint8
    )
    bands = 1 + rng.uniform(0, 0.3) * np.sin(
        np.linspace(0, rng.uniform(3, 60), rows, dtype=np.float32)
    )
    speckle = grain * (bands[:, None, None] * rng.uniform(0.45, 1)) + rng.uniform(0, 40)
    return _stretch(speckle, side, side)
