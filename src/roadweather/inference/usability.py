"""Frames that show nothing. A network would call most of them fog."""

import numpy as np
from PIL import Image

from roadweather.media.images import Frame

_CELLS = 16
# Grey levels. The densest fog in the stand-in spans 13, and its darkest night reaches 39.
_MIN_SPAN, _BLACK, _WHITE = 4, 14, 248
# Enlarged from less than this, a clear photo is as blurred as fog.
_MIN_SIDE = 48
_LINES = 64


def why_unusable(frame: Frame, size: tuple[int, int] | None = None) -> str | None:
    """`size` is the width and height of the picture that the frame was made from."""
    if size and min(size) < min(_MIN_SIDE, len(frame) // 2):
        return f"the picture is too small: {size[0]} x {size[1]} pixels"
    return _why_empty(frame) or ("part of the frame is blank" if _has_blank_band(frame) else None)


def _why_empty(frame: Frame) -> str | None:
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


def _has_blank_band(frame: Frame) -> bool:
    """A decoder that runs out of data fills in one colour, or repeats the last row."""
    step = max(1, len(frame) // _LINES)
    small = frame[step // 2 :: step, step // 2 :: step]
    if _starts_blank(small[::-1]):
        return True
    # A sky or a wall can be as even, so at the other edges only the decoder's own grey counts.
    sides = (small, small.swapaxes(0, 1), small.swapaxes(0, 1)[::-1])
    return any(
        all(126 <= level <= 130 for level in lines[1, len(lines) // 2].tolist())
        and _starts_blank(lines)
        for lines in sides
    )


def _starts_blank(lines: Frame) -> bool:
    """Whether the first lines repeat, over a sixth of the frame, and then stop doing so at once."""
    count, first = len(lines), lines[1].astype(np.int16)
    if np.abs(lines[count // 7] - first).mean() > 0.5:
        return False
    differences = np.abs(lines[1:] - first).mean(axis=(1, 2))
    band = int(np.argmax(differences > 0.5))
    # Black and white bars are common in sound pictures.
    is_bar = first.max() < 2 * _BLACK or first.min() > _WHITE
    is_sudden = differences[band : band + max(2, count // 12)].max() > 8
    if not is_sudden or band < count * (0.4 if is_bar else 0.15):
        return False
    # A placeholder card is even all over. It is left to the model, which can name it.
    rest = lines[band + 1 :, :, 1]
    return bool((rest[1:] == rest[:-1]).mean() < 0.45)
