"""Where the road lies in the frame of a camera that looks down on it, by colour and texture."""

import cv2
import numpy as np

from roadweather.data.layers import brightness
from roadweather.media.images import Frame

_CELLS = 64
_AXIS = np.linspace(0, 1, _CELLS, dtype=np.float32)
_LIKELY = np.exp(-(((_AXIS - 0.5) / 0.35) ** 2) - ((_AXIS[:, None] - 0.75) / 0.3) ** 2)
_UNLIKELY = (1 - _AXIS[:, None]) ** 3 * (0.9 + 9 * (_AXIS - 0.5) ** 2)
_CANDIDATES = np.stack(
    np.meshgrid(np.linspace(-0.5, 1.5, 25), np.linspace(-0.6, 0.4, 8)), dtype=np.float32
).reshape(2, -1, 1)


def road_mask(frame: Frame) -> np.ndarray:
    """From 0 to 1 (side, side). It takes in the markings, and leaves out most vehicles."""
    small = cv2.resize(frame, (2 * _CELLS,) * 2, interpolation=cv2.INTER_AREA)
    fine = cv2.medianBlur(cv2.cvtColor(small, cv2.COLOR_RGB2YCrCb), 5)
    coarse = cv2.resize(fine, (_CELLS,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    luma, red, blue = cv2.split(coarse)
    rough = cv2.blur(np.abs(luma - cv2.blur(luma, (3, 3))), (5, 5)) / (luma + 30)
    # Asphalt is the colour of what is flat, nearly grey and low in the frame.
    weight = _LIKELY * np.exp(-rough * 50 - np.hypot(red - 128, blue - 128) / 12) * (luma + 5)
    typical = np.quantile(
        coarse[::2, ::2].reshape(-1, 3),
        0.5,
        axis=0,
        weights=weight[::2, ::2].ravel(),
        method="inverted_cdf",
    ).astype(np.float32)
    luma, red, blue = cv2.split(fine.astype(np.float32) - typical)
    # Shade turns asphalt blue, whereas plants and soil lie the other way.
    spread = np.abs(coarse - typical).reshape(-1, 3).T.copy().mean(1)
    hue = float(np.clip(1 + 0.7 * (spread[1] + spread[2]), 3, 9))
    unlike = (red / (1.3 * hue)) ** 2 + np.maximum(blue / (2.2 * hue), -blue / hue) ** 2
    unlike += (np.maximum(luma / 1.7, -luma) / min(0.4 * typical[0] + 8, 1.6 * spread[0] + 3)) ** 2
    unlike += cv2.resize((rough / 0.055) ** 2 + _UNLIKELY, unlike.shape)
    alike = (2 - 1.2 * unlike).clip(0, 1)
    return cv2.resize(alike * cv2.resize(_reached(alike), alike.shape), frame.shape[:2])


def _reached(alike: np.ndarray) -> np.ndarray:
    """The large patches that come near the camera, which a grey sky or a roof does not."""
    sure = cv2.resize(alike, (_CELLS,) * 2, interpolation=cv2.INTER_AREA) > 0.6
    solid = cv2.morphologyEx(sure.astype(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    count, numbered = cv2.connectedComponents(solid, connectivity=4)
    patches = numbered.astype(np.intp)
    kept = np.bincount(patches[_CELLS // 3 :].ravel(), minlength=count) > 30
    kept[0] = False
    return cv2.blur(cv2.dilate(kept[patches].astype(np.float32), np.ones((3, 3))), (3, 3))


def vanishing_point(frame: Frame, road: np.ndarray) -> tuple[float, float]:
    """The point (x, y), in shares of the side, at which most edges along the road aim."""
    small = cv2.resize(brightness(frame), (128, 128), interpolation=cv2.INTER_AREA)
    grey = cv2.GaussianBlur(small, (5, 5), 0)
    dx, dy = (cv2.Scharr(grey, cv2.CV_32F, x, 1 - x)[::2, ::2].ravel() for x in (1, 0))
    near = cv2.blur(cv2.resize(road, (_CELLS,) * 2), (5, 5)) * _AXIS[:, None]
    edges = np.argpartition(np.abs(dx) * near.ravel(), -200)[-200:]
    dx, dy = dx[edges], dy[edges]
    x, y = _CANDIDATES[0] - _AXIS[edges % _CELLS], _CANDIDATES[1] - _AXIS[edges // _CELLS]
    miss = (x * dx + y * dy) ** 2 / ((x * x + y * y) * (dx * dx + dy * dy) + 1e-6)
    best = _CANDIDATES[:, (1 / (1 + 150 * miss)).sum(1).argmax(), 0]
    return float(best[0]), float(best[1])
