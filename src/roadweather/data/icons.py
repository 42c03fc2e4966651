"""Icons and made-up logos, as square masks from 0 to 255."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.data.lettering import pick, random_font

_SIDE = 100


def draw_icon(rng: Generator) -> np.ndarray:
    """What a placeholder shows: a camera, a warning, a broken picture and the like."""
    mask = np.zeros((_SIDE, _SIDE), np.uint8)
    line = int(rng.integers(2, 8))
    shape = pick(_CROSSED + _PLAIN, rng)
    shape(mask, line if rng.random() < 0.45 else cv2.FILLED, rng)
    if shape in _CROSSED and rng.random() < 0.6:
        if rng.random() < 0.4:
            mask = np.pad(cv2.resize(mask, (64, 64), interpolation=cv2.INTER_AREA), 18)
            cv2.circle(mask, (50, 50), 45, (255,), line)
        for ink, width in ((0, line + 7), (255, line)):
            cv2.line(mask, (17, 17), (83, 83), (ink,), width)
        if rng.random() < 0.25:
            cv2.line(mask, (83, 17), (17, 83), (255,), line)
    return mask[:, ::-1].copy() if shape in _CROSSED and rng.random() < 0.3 else mask


def draw_logo(rng: Generator) -> np.ndarray:
    """A shield, a seal or a swoosh, like that of a road agency."""
    mask, kind = np.zeros((_SIDE, _SIDE), np.uint8), rng.integers(5)
    if kind == 0:
        _shape(mask, [10, 8, 30, 12, 50, 4, 70, 12, 90, 8, 93, 50, 78, 80, 50, 97, 22, 80, 7, 50])
        cv2.line(mask, (0, 28), (100, 28), (0,), 3)
    elif kind == 1:
        for radius, ink in ((48, 255), (44, 0), (int(rng.integers(30, 42)), 255)):
            cv2.circle(mask, (50, 50), radius, (ink,), cv2.FILLED)
    elif kind == 2:
        turns = np.linspace(0, 2 * np.pi, pick((4, 5, 6, 8), rng), endpoint=False)
        _shape(mask, (50 + 48 * np.stack([np.sin(turns), -np.cos(turns)], 1)).ravel().tolist())
    elif kind == 3:
        for radius in (44, 30, 16):
            start, sweep, flat = rng.integers((0, 120, 8), (360, 300, radius + 1)).tolist()
            cv2.ellipse(mask, (50, 50), (radius, flat), -25, start, start + sweep, (255,), 8)
        return mask
    else:
        _shape(mask, [42, 8, 58, 8, 95, 92, 5, 92])
        for top in (14, 40, 68):
            cv2.line(mask, (50, top), (50, top + 14), (0,), 2 + top // 20)
        return mask
    _sign(mask, pick(("DOT", "511", "95", "A1", "TMC", "ITS", "M", "E4"), rng), 54, 34, rng)
    return mask


def _shape(mask: np.ndarray, points: list[float], line: int = cv2.FILLED) -> None:
    cv2.drawContours(mask, [np.reshape(points, (-1, 2)).astype(np.int32)], 0, (255,), line)


def _sign(mask: np.ndarray, text: str, y: int, height: int, rng: Generator) -> None:
    """Text that is cut out of a filled shape, or drawn inside an outline."""
    letters = random_font(rng).render(text)
    half = min(30, letters.shape[1] * height // letters.shape[0] // 2)
    area = mask[y - height // 2 : y + height // 2, 50 - half : 50 + half]
    area[:] = cv2.absdiff(area, cv2.resize(letters, area.shape[::-1]))


def _photo_camera(mask: np.ndarray, line: int, rng: Generator) -> None:
    _shape(mask, [8, 30, 30, 30, 37, 18, 63, 18, 70, 30, 92, 30, 92, 82, 8, 82], line)
    cv2.circle(mask, (50, 55), int(rng.integers(12, 20)), (0 if line < 0 else 255,), 5)


def _video_camera(mask: np.ndarray, line: int, rng: Generator) -> None:
    _shape(mask, [6, 28, 66, 28, 66, 74, 6, 74], line)
    _shape(mask, [69, 46, 94, 31, 94, 71, 69, 56], line)
    for x in (22, 50)[: 2 * rng.integers(2)]:
        cv2.circle(mask, (x, 15), 12, (255,), line)


def _street_camera(mask: np.ndarray, line: int, rng: Generator) -> None:
    _shape(mask, [16, 14, 94, 40, 74, 62, 7, 40], line)
    _shape(
        mask, [36, 52, 45, 55, 36, 80, 10, 80, 10, 90, 4, 90, 4, 62, 10, 62, 10, 72, 29, 72], line
    )


def _webcam(mask: np.ndarray, line: int, rng: Generator) -> None:
    cv2.circle(mask, (50, 42), 34, (255,), line)
    cv2.circle(mask, (50, 42), int(rng.integers(9, 20)), (0 if line < 0 else 255,), 6)
    _shape(mask, [38, 78, 62, 78, 76, 94, 24, 94], line)


def _picture(mask: np.ndarray, line: int, rng: Generator) -> None:
    cv2.rectangle(mask, (8, 16), (92, 84), (255,), max(line, 4))
    _shape(mask, [15, 77, 38, 42, 54, 64, 66, 52, 85, 77], line)
    cv2.circle(mask, (70, 33), 7, (255,), line)
    if rng.random() < 0.4:
        tear = np.array([[0, 62], [25, 48], [45, 62], [70, 46], [100, 58]], np.int32)
        cv2.polylines(mask, [tear], False, (0,), 6)


def _screen(mask: np.ndarray, line: int, rng: Generator) -> None:
    _shape(mask, [8, 16, 92, 16, 92, 70, 8, 70], line)
    _shape(mask, [44, 72, 56, 72, 56, 82, 70, 88, 30, 88, 44, 82])


def _signal(mask: np.ndarray, line: int, rng: Generator) -> None:
    for radius in (4, 24, 44, 64):
        cv2.ellipse(mask, (50, 84), (radius, radius), 0, 225, 315, (255,), 8)


def _warning(mask: np.ndarray, line: int, rng: Generator) -> None:
    _shape(mask, [50, 8, 95, 88, 5, 88], line)
    _sign(mask, "!", 60, 56, rng)


def _disc(mask: np.ndarray, line: int, rng: Generator) -> None:
    cv2.circle(mask, (50, 50), 44, (255,), line)
    _sign(mask, pick(("!", "?", "X", "i", ":(", "-", ">"), rng), 50, 70, rng)


def _spinner(mask: np.ndarray, line: int, rng: Generator) -> None:
    for turn in np.linspace(0, 1, rng.integers(8, 14), endpoint=False):
        ray = np.array([np.cos(2 * np.pi * turn), np.sin(2 * np.pi * turn)])
        ends = [(50 + ray * radius).astype(int).tolist() for radius in (40 if line < 0 else 22, 41)]
        cv2.line(mask, ends[0], ends[1], (60 + 195 * turn,), 12 if line < 0 else line + 2)


def _cone(mask: np.ndarray, line: int, rng: Generator) -> None:
    _shape(mask, [44, 6, 56, 6, 76, 82, 90, 82, 90, 92, 10, 92, 10, 82, 24, 82])
    mask[30:40] = mask[56:66] = 40


def _gear(mask: np.ndarray, line: int, rng: Generator) -> None:
    steps = np.arange(4 * rng.integers(6, 11))
    rim = np.where(steps % 4 < 2, 46, 34) * np.exp(2j * np.pi * steps / len(steps)) + 50 + 50j
    _shape(mask, np.stack([rim.real, rim.imag], 1).ravel().tolist(), line)
    cv2.circle(mask, (50, 50), 15, (0 if line < 0 else 255,), line)


_CROSSED = (_photo_camera, _video_camera, _street_camera, _webcam, _picture, _screen, _signal) * 2
_PLAIN = (_warning, _warning, _disc, _disc, _spinner, _cone, _gear)
