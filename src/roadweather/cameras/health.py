"""Whether a camera's picture lives, or is a still that is sent again and again."""

import math

import numpy as np
from PIL import Image

_CELLS, _SAMPLES = 16, 4  # along each side of the picture, and of a cell
_CLOCK = _CELLS**2 // 10  # cells that a clock or a caption may change
_MIDDLE, _MIDDLE_CLOCK = slice(3, -3), 8  # rows of cells where clocks are rare, and small
# Grey levels. Encoding a still again changes a cell's mean, or one pixel, by less than these.
_DRIFT, _JUMP = 4, 40
# Noise in very quiet fog changes the mean pixel by 0.45 at each key frame. An encoder settles on
# a still within seconds, and then stirs it only now and then.
_NOISE, _KEY_FRAME_SECONDS = 0.25, 15.0
_NOISE_OF_QUALITY = 2.0  # between JPEGs of two qualities


class FreezeDetector:
    """A picture lives if much of it has changed, or if its sensor's noise keeps changing."""

    __slots__ = ("_anchor", "_lived", "_previous", "_quality", "_stirred", "_touched")

    def __init__(self) -> None:
        self._anchor: np.ndarray = np.zeros(0)
        self._previous: np.ndarray = self._anchor
        self._touched = np.zeros((_CELLS, _CELLS), bool)
        self._lived, self._stirred = 0.0, -math.inf
        self._quality: int | None = None

    def still_for(
        self, image: Image.Image, now: float, is_video: bool, quality: int | None = None
    ) -> float:
        """Seconds since the picture last lived. `quality` tells JPEG encodings apart."""
        side = _CELLS * _SAMPLES
        sampled = np.asarray(image.resize((side, side), Image.Resampling.NEAREST).convert("L"))
        squares = sampled.reshape(_CELLS, _SAMPLES, _CELLS, _SAMPLES).swapaxes(1, 2)
        cells = squares.reshape(_CELLS, _CELLS, -1)
        noise = _NOISE if quality == self._quality else _NOISE_OF_QUALITY
        lives = not self._anchor.size or self._has_moved(cells)
        if not lives and self._stir(cells) >= noise:
            lives = not is_video or now - self._stirred <= _KEY_FRAME_SECONDS
            self._stirred = now
        self._previous, self._quality = cells, quality
        if lives:
            self._anchor, self._lived = cells, now
            self._touched[:] = False
        return now - self._lived

    def _has_moved(self, cells: np.ndarray) -> bool:
        """A clock stays in its cells, while traffic and light reach ever more of them."""
        change = cells.astype(np.int16) - self._anchor
        self._touched |= np.abs(change.mean(axis=2)) > _DRIFT
        self._touched |= np.abs(change).max(axis=2) > _JUMP
        return bool(self._touched.sum() > _CLOCK or self._touched[_MIDDLE].sum() > _MIDDLE_CLOCK)

    def _stir(self, cells: np.ndarray) -> float:
        """The mean change since the last picture, without the cells that may be a clock."""
        change = np.abs(cells.astype(np.int16) - self._previous).mean(axis=2)
        return float(np.sort(change, axis=None)[:-_CLOCK].mean())


def quality_of(image: Image.Image) -> int | None:
    """A number that is equal for JPEGs of one quality."""
    tables = getattr(image, "quantization", None)
    return sum(map(sum, tables.values())) if tables else None
