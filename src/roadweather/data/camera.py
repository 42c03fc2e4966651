"""What road cameras do to a picture, applied to every class so that none of it reads as weather."""

import cv2
import numpy as np
from numpy.random import Generator

from roadweather.media.images import Frame

_LEVELS = np.linspace(0, 1, 256)


def camera_effects(frame: Frame, rng: Generator, may_darken: bool = True) -> Frame:
    picture: np.ndarray = frame
    for effect, chance in _EFFECTS:
        if rng.random() < chance and (may_darken or effect is not night):
            picture = effect(picture, rng)
    return picture


def _tone(frame: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Apply a curve (256, 3) from 0 to 1."""
    return cv2.LUT(frame, (curve.clip(0, 1) * 255).round().astype(np.uint8)[:, None])


def _exposure(frame: np.ndarray, rng: Generator) -> np.ndarray:
    gains = rng.uniform(0.75, 1.25) * rng.normal(1, 0.05, 3)
    return _tone(frame, np.outer(_LEVELS ** np.exp(rng.normal(0, 0.2)), gains))


def _wash_out(frame: np.ndarray, rng: Generator) -> np.ndarray:
    """Raised blacks and weak colour. Unlike fog, it is the same near and far."""
    black, colour = rng.uniform(0.03, 0.2), rng.uniform(0.3, 0.9)
    faded = cv2.addWeighted(frame, colour, _infrared(frame, rng), 1 - colour, 0)
    return _tone(faded, np.outer(black + _LEVELS * (1 - black), np.ones(3)))


def darken(frame: np.ndarray, rng: Generator) -> np.ndarray:
    warmth = rng.uniform(-0.1, 0.3)
    gains = rng.uniform(0.35, 0.8) * np.array([1 + warmth, 1, 1 - warmth])
    return _tone(frame, np.outer(_LEVELS ** rng.uniform(1.2, 2), gains))


def night(frame: np.ndarray, rng: Generator) -> np.ndarray:
    frame, warmth = darken(frame, rng), rng.uniform(0, 0.3)
    for x, y in rng.integers(len(frame), size=(rng.integers(6), 2)).tolist():
        # Lamps stay sharp: a halo around them is what fog looks like by night.
        colour = (255, int(255 - 100 * warmth), int(255 - 300 * warmth))
        cv2.circle(frame, (x, y), int(rng.integers(1, 4)), colour, -1, cv2.LINE_AA)
    return frame


def _glare(frame: np.ndarray, rng: Generator) -> np.ndarray:
    """A low sun in or just outside the picture, and the warm veil that it spreads."""
    axis = np.linspace(0, 1, len(frame), dtype=np.float32)
    squared = (axis - rng.uniform(-0.1, 1.1)) ** 2 + (axis[:, None] - rng.uniform(-0.15, 0.35)) ** 2
    glow = np.float32(rng.uniform(0.7, 1.6)) / (
        1 + squared / np.float32(rng.uniform(0.05, 0.28) ** 2)
    )
    warmth = rng.uniform(0.05, 0.65)
    tint = (255, 255 * (1 - warmth / 2.5), 255 * (1 - warmth))
    return cv2.add(frame, cv2.merge([cv2.convertScaleAbs(glow, alpha=gain) for gain in tint]))


def _infrared(frame: np.ndarray, rng: Generator) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)


def _blur(frame: np.ndarray, rng: Generator) -> np.ndarray:
    return cv2.GaussianBlur(frame, (0, 0), rng.uniform(0.4, 1.2))


def _noise(frame: np.ndarray, rng: Generator) -> np.ndarray:
    grain = rng.integers(0, 256, frame.shape, np.uint8)
    strength = rng.uniform(0.02, 0.1)
    return cv2.addWeighted(frame, 1, grain, strength, -127.5 * strength)


def _overlay(frame: np.ndarray, rng: Generator) -> np.ndarray:
    frame, side = frame.copy(), len(frame)
    left = int(rng.uniform(0, 0.6) * side)
    base = int(side * (rng.uniform(0.05, 0.1) if rng.random() < 0.6 else rng.uniform(0.92, 0.99)))
    ink = int(rng.choice([0, 255]))
    if rng.random() < 0.5:
        right = left + int(side * rng.uniform(0.3, 1))
        cv2.rectangle(frame, (left, base - side // 16), (right, base + 2), (255 - ink,) * 3, -1)
    text = "".join(rng.choice(list("0123456789:-/ ACEKMNS"), rng.integers(6, 22)))
    cv2.putText(frame, text, (left, base), cv2.FONT_HERSHEY_PLAIN, side / 350, (ink,) * 3)
    return frame


def _compression(frame: np.ndarray, rng: Generator) -> np.ndarray:
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))]
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", frame, quality)[1], cv2.IMREAD_COLOR))


_EFFECTS = (
    (_exposure, 0.7),
    (night, 0.15),
    (_glare, 0.2),
    (_wash_out, 0.25),
    (_infrared, 0.12),
    (_blur, 0.25),
    (_noise, 0.2),
    (_overlay, 0.35),
    (_compression, 0.3),
)
