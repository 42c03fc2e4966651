"""Text and marks on a frame, from the fonts that come with Pillow and OpenCV."""

import string
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from roadweather.data.layers import Colour
from roadweather.media.images import Frame

_HEIGHT = 32
_HERSHEY = {
    "simplex": cv2.FONT_HERSHEY_SIMPLEX,
    "triplex": cv2.FONT_HERSHEY_TRIPLEX,
    "italic": cv2.FONT_HERSHEY_COMPLEX | cv2.FONT_ITALIC,
}
_FACES = ("sans",) * 4 + ("bold",) * 4 + ("pixels", "pixels", "strokes", *_HERSHEY)


@dataclass(frozen=True)
class Font:
    face: str
    width: float
    capitals: bool

    def render(self, text: str) -> np.ndarray:
        """A mask from 0 to 255, of one line."""
        letters = text.upper() if self.capitals else text
        return np.hstack([_glyph(self.face, letter) for letter in letters])


def random_font(rng: Generator) -> Font:
    return Font(pick(_FACES, rng), rng.uniform(0.8, 1.2), rng.random() < 0.3)


def pick[T](options: tuple[T, ...] | list[T], rng: Generator) -> T:
    return options[rng.integers(len(options))]


@dataclass
class Canvas:
    """A wide picture, squeezed to a square. Places and sizes are in shares of the side."""

    frame: Frame
    aspect: float

    def box(
        self, left: float, top: float, right: float, bottom: float, ink: Colour, opacity: float = 1
    ) -> None:
        x0, y0, x1, y1 = (max(0, round(at * len(self.frame))) for at in (left, top, right, bottom))
        area = self.frame[y0 : max(y1, y0 + 1), x0 : max(x1, x0 + 1)]
        if area.size:
            mix = np.column_stack([np.eye(3) * (1 - opacity), np.multiply(ink, opacity)])
            area[:] = cv2.transform(area, mix)

    def stamp(
        self, mask: np.ndarray, x: float, y: float, height: float, ink: Colour, align: float = 0.5
    ) -> None:
        """Centre a mask on `y`. Of its width, the share `align` lies to the left of `x`."""
        width = height * mask.shape[1] / mask.shape[0] / self.aspect
        self._ink(self._scaled(mask, width, height), x, y, ink, align)

    def write(
        self,
        text: str,
        font: Font,
        x: float,
        y: float,
        height: float,
        ink: Colour,
        align: float = 0.5,
        room: float = 0.94,
        outline: Colour | None = None,
        ground: Colour | None = None,
    ) -> None:
        """One line, placed like a stamp, and made smaller if it is wider than `room`."""
        mask = font.render(text)
        width = height * font.width * mask.shape[1] / _HEIGHT / self.aspect
        fit = min(1, room / width)
        mask = self._scaled(mask, width * fit, height * fit)
        if ground is not None:
            self._ink(np.full_like(mask, 255), x, y, ground, align)
        elif outline is not None:
            self._ink(cv2.dilate(mask, np.ones((3, 3), np.uint8)), x, y, outline, align)
        self._ink(mask, x, y, ink, align)

    def _scaled(self, mask: np.ndarray, width: float, height: float) -> np.ndarray:
        size = [max(1, round(share * len(self.frame))) for share in (width, height)]
        return cv2.resize(mask, size, interpolation=cv2.INTER_AREA)

    def _ink(self, mask: np.ndarray, x: float, y: float, ink: Colour, align: float) -> None:
        side, (rows, columns) = len(self.frame), mask.shape
        left, top = round(x * side - align * columns), round(y * side - rows / 2)
        area = self.frame[max(top, 0) : max(top + rows, 0), max(left, 0) : max(left + columns, 0)]
        if area.size:
            shown = mask[max(-top, 0) :, max(-left, 0) :][: len(area), : area.shape[1]]
            opacity = shown / np.float32(255)
            over = cv2.add(np.zeros_like(area), (*map(float, ink), 0))
            area[:] = cv2.blendLinear(over, area, opacity, 1 - opacity)


@cache
def _glyph(face: str, letter: str) -> np.ndarray:
    if face == "strokes" and letter in string.ascii_letters:
        return _stroke_glyph(letter)
    if face in _HERSHEY:
        (width, _), _ = cv2.getTextSize(letter, _HERSHEY[face], 0.9, 2)
        mask = np.zeros((_HEIGHT, max(8, width)), np.uint8)
        return cv2.putText(mask, letter, (0, 25), _HERSHEY[face], 0.9, (255,), 2, cv2.LINE_AA)
    if face == "pixels":
        image = Image.new("L", (6, 11))
        ImageDraw.Draw(image).text((0, 0), letter, 255, ImageFont.load_default_imagefont())
        return np.asarray(image.resize((18, _HEIGHT), Image.Resampling.NEAREST))
    font, weight = ImageFont.load_default(27), int(face == "bold")
    image = Image.new("L", (round(font.getlength(letter)) + 2 * weight, _HEIGHT))
    ImageDraw.Draw(image).text((weight, -1), letter, 255, font, stroke_width=weight)
    return np.asarray(image)


def _stroke_glyph(letter: str) -> np.ndarray:
    """A made-up square sign, since the fonts have no Chinese, Japanese or Korean."""
    rng, mask = np.random.default_rng(ord(letter)), np.zeros((_HEIGHT, 28), np.uint8)
    for stroke in range(rng.integers(4, 8)):
        at, start, end = rng.integers((4, 3, 15), (26, 12, 26)).tolist()
        slant = int(rng.choice([0, 0, 0, -6, 6]))
        ends = ((start, at), (end, at)) if stroke % 2 else ((at, start), (at + slant, end + 3))
        cv2.line(mask, *ends, (255,), 2)
    return mask
