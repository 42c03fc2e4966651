"""Damage that decoders pass over in silence. What they fill in is smooth, and looks like fog."""

import io
import re
from itertools import product
from typing import BinaryIO

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from roadweather.schema.errors import InputError

_END = b"\xff\xd9"
_ZEROS = bytes(256)
_NOISE = bytes(range(1, 255, 3)) * 3  # it holds no marker
_LOOKAHEAD = 16  # bytes that the JPEG decoder wants beyond those that it uses
_SCAN = re.compile(rb"\xff\xda\x00[\x08\x0a\x0c\x0e]([\x01-\x04])")
_ENDS_EARLY = "damaged image: its data ends early"
_ZEROED = "damaged image: part of its data is zeros, as after a broken upload"


def decode_jpeg(image: Image.Image, data: bytes, start: int, side: int | None) -> Image.Image:
    """`start` is where the first scan's data begins. A sound file is decoded only once."""
    if data.find(_ZEROS, start) >= 0:
        end = data.find(_END, start)
        _check_zeros(data[:end] if end >= 0 else data, start)
    try:
        image.load()
    except OSError:
        if data.find(_END, start) >= 0:
            raise
        # Some cameras leave out the end marker.
        if not _is_whole(data := data.removesuffix(b"\xff"), start):
            raise InputError(_ENDS_EARLY) from None
        return _decoded(data + _END, side)
    # Others close a cut-off file properly. The decoder then fills it with mid-grey.
    if image.getpixel((image.width - 1, image.height - 1)) in (128, (128, 128, 128)):
        body = data.rpartition(_END)[0]
        if len(body) > start and _decoded(body + _NOISE + _END, side).tobytes() != image.tobytes():
            raise InputError(_ENDS_EARLY)
    return image


def check_tail(image: Image.Image, file: BinaryIO) -> None:
    """An upload that reserved its space and then broke off leaves zeros. Not for JPEG."""
    length = file.seek(0, io.SEEK_END)
    file.seek(max(0, length - len(_ZEROS)))
    if file.read() != _ZEROS:
        return
    file.seek(0)
    data = file.read()
    filled = len(data.rstrip(b"\0"))
    tiles = getattr(image, "tile", [])
    if tiles and tiles[0].codec_name == "raw" and image.format in ("BMP", "TIFF"):
        tags = getattr(image, "tag_v2", {})
        start = tiles[0].offset
        size = sum(tags.get(Base.StripByteCounts, ())) or image.height * tiles[0].args[1]
        is_damaged = _breaks_off(
            np.frombuffer(data[: start + (size or length)], np.uint8), start, filled
        )
    elif image.format == "WEBP":
        declared = int.from_bytes(data[4:8], "little")
        is_damaged = declared - filled > len(_ZEROS) and "exif" not in image.info
    else:  # zeros after the end are padding
        is_damaged = image.format != "GIF" and b"IEND" not in data[max(0, filled - 8) : filled]
        is_damaged &= image.format == "PNG" or length - filled > length // 20
    if is_damaged:
        raise InputError(_ZEROED)


def _breaks_off(data: np.ndarray, start: int, filled: int) -> bool:
    """In plain pixels, zeros are also black: a night fades into them, and bars come in pairs."""
    zeros, pixels = len(data) - filled, data[start:filled]
    if zeros < len(data) // 10 or not len(pixels):
        return False
    return bool(pixels[-len(data) // 100 :].mean() > 8 and pixels[: zeros // 2].any())


def _check_zeros(body: bytes, start: int) -> None:
    """A flat area can also be coded as zeros, but then the data ends just with the picture."""
    if body.find(_ZEROS, start) < 0:
        return
    trimmed = body.rstrip(b"\0") + b"\0"
    if len(scans := _scans(body, start)) > 1:
        # Scans of fine detail have a shorter code for flat areas.
        detail = (scan.rstrip(b"\0") for first, _, scan in scans if first)
        is_sound = _is_whole(trimmed, start) and not any(_ZEROS in scan for scan in detail)
    elif trimmed.find(_ZEROS, start) < 0 and _is_whole(trimmed, start):
        is_sound = True  # padding
    else:
        is_sound = any(
            _is_whole(each, start) and not _suffices(each[: -2 * _LOOKAHEAD])
            for each in {body, trimmed}
        )
    if not is_sound:
        raise InputError(_ZEROED)


def _is_whole(body: bytes, start: int) -> bool:
    """Whether a JPEG, up to where its end marker belongs, holds all of the picture."""
    if len(scans := _scans(body, start)) < 2:
        return _suffices(body + _NOISE[:_LOOKAHEAD])
    steps = set().union(*(steps for _, steps, _ in scans))
    if len(steps) < 2 * 64 * len(Image.open(io.BytesIO(body)).getbands()):
        return False
    # More data before the end marker changes the picture only if the decoder had run out.
    return _decoded(body + _END).tobytes() == _decoded(body + _NOISE + _END).tobytes()


def _scans(body: bytes, start: int) -> list[tuple[int, set[tuple[int, int, str]], bytes]]:
    """Of each scan: its first coefficient, those that it begins or ends by channel, its data."""
    parts = _SCAN.split(body[body.rfind(b"\xff\xda", 0, start) :])
    scans = []
    for count, scan in zip(parts[1::2], parts[2::2], strict=True):
        at = 2 * count[0]
        first, last, bits = scan[at : at + 3].ljust(3, b"\1")
        steps = ["begins"] * (bits // 16 == 0) + ["ends"] * (bits % 16 == 0)
        scans.append((first, set(product(scan[:at:2], range(first, last + 1), steps)), scan))
    return scans


def _suffices(body: bytes) -> bool:
    """Without an end marker, the decoder fails where it would otherwise fill in."""
    try:
        _decoded(body, 1)
    except OSError:
        return False
    return True


def _decoded(data: bytes, side: int | None = None) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=["JPEG"])
    if side:
        image.draft("RGB", (side, side))
    image.load()
    return image
