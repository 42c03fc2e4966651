"""Frames that show nothing. A network would call most of them fog."""

import numpy as np
from PIL import Image

from roadweather.media.images import Frame

_CELLS = 16
# Grey levels. The densest fog in the stand-in spans 13, and its darkest night reaches 39.
_MIN_SPAN, _BLACK, _WHITE = 4, 14, 248


def why_unusable(frame: Frame) -> str | None:
    """Averaging over cells hides sensor noise; trimming hides time stamps and logos."""
    grey = Image.fromarray(frame[::2, ::2, 1]).resize((_CELLS, _CELLS), Image.Resampling.BOX)
    levels = sorted(np.asarray(grey)[2:-2].tobytes())
    trim = len(levels) // 16
    low, high = levels[trim], levels[-trim]
    if high < _BLACK:
        return "the frame is black"
    if low > _WHITE:
        return "the frame is white"
    return "the frame is flat" if high - low < _MIN_SPAN else None
