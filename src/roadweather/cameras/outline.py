"""Noticing that a camera was turned or zoomed, by where the edges of its view lie.

Light, haze and snow make edges weaker, stronger or inverted, but leave them in place. So the view
is the same as long as it fits the known one clearly better in place than shifted.
"""

import base64
from typing import Any, Self

import numpy as np
from PIL import Image

_SIDE, _CAPTIONS = 32, 4  # cells along a side, and rows of them left out at the top and bottom
_SHAPE = (_SIDE - 2 * _CAPTIONS, _SIDE)
_PADDED = (2 * _SHAPE[0], 2 * _SHAPE[1])
_IN_PLACE = np.ix_([-1, 0, 1], [-1, 0, 1])  # a mast sways
_FAINT = 0.05  # an edge with less contrast counts for little
_BETTER = 1.4
_DARK = 50  # the mean grey level below which lamps are all there is to see
_LOOK_SECONDS, _SUSPICIOUS_SECONDS = 300.0, 60.0  # a look costs a tenth of a verdict
_LOOKS_KEPT = 500
_STRANGE_LOOKS, _STRANGE_SECONDS = 3, 300.0  # a lorry that stops in front is not a move


class Outline:
    """The mean edges of a camera's view. Show it only pictures of daylight without dense fog."""

    __slots__ = ("_known", "_looked", "_looks", "_strange", "_strange_looks", "_strange_since")

    def __init__(self) -> None:
        self._known = self._strange = np.zeros(_SHAPE, np.complex64)
        self._looks = self._strange_looks = 0
        self._looked: float | None = None
        self._strange_since = 0.0

    def has_moved(self, frame: np.ndarray, now: float) -> bool:
        """True once for each move, when several pictures have shown the same new view."""
        rest = _SUSPICIOUS_SECONDS if self._strange_looks else _LOOK_SECONDS
        if self._looked is not None and abs(now - self._looked) < rest:
            return False
        self._looked = now
        if (edges := _edges(frame)) is None:
            return False
        if not self._looks or _fits(edges, self._known):
            self._looks, self._strange_looks = min(self._looks + 1, _LOOKS_KEPT), 0
            self._known = self._strange = self._known + (edges - self._known) / self._looks
            return False
        if not self._strange_looks or not _fits(edges, self._strange):
            self._strange_looks, self._strange_since = 0, now
        self._strange_looks += 1
        self._strange = self._strange + (edges - self._strange) / self._strange_looks
        if self._strange_looks < _STRANGE_LOOKS or now - self._strange_since < _STRANGE_SECONDS:
            return False
        self._known, self._looks, self._strange_looks = self._strange, self._strange_looks, 0
        return True

    def to_dict(self) -> dict[str, Any]:
        levels = (self._known.view(np.float32) * 63).round().astype(np.int8)
        return {"looks": self._looks, "edges": base64.b64encode(levels.tobytes()).decode()}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        outline = cls()
        levels = np.frombuffer(base64.b64decode(stored["edges"]), np.int8).astype(np.float32)
        outline._known = outline._strange = (levels / 63).view(np.complex64).reshape(_SHAPE)
        outline._looks = max(0, int(stored["looks"]))
        return outline


def _edges(frame: np.ndarray) -> np.ndarray | None:
    """A complex number for each cell, whose angle is twice that of its edges. None in the dark."""
    side = 2 * _SIDE + 2
    small = Image.fromarray(frame[..., 1]).resize((side, side), Image.Resampling.BOX)
    grey = np.asarray(small, np.float32)
    if grey.mean() < _DARK:
        return None
    grey = np.log(grey + 16)
    slope = grey[1:-1, 2:] - grey[1:-1, :-2] + 1j * (grey[2:, 1:-1] - grey[:-2, 1:-1])
    edges = slope**2 / (np.abs(slope) ** 2 + _FAINT**2)
    edges = edges.reshape(_SIDE, 2, _SIDE, 2).mean(axis=(1, 3))[_CAPTIONS:-_CAPTIONS]
    # Every view has a horizon, which fits however far the camera is turned.
    return (edges - edges.mean(axis=1, keepdims=True)).astype(np.complex64)


def _fits(edges: np.ndarray, known: np.ndarray) -> bool:
    spectrum = np.fft.fft2(edges, _PADDED) * np.fft.fft2(known, _PADDED).conj()
    by_shift = np.fft.ifft2(spectrum).real
    in_place = by_shift[_IN_PLACE].max()
    by_shift[_IN_PLACE] = 0
    return bool(in_place > _BETTER * by_shift.max())
