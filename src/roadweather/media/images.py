"""The one image loader, for training, scoring and every way of predicting."""

import io
import os
import threading
import warnings
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import AvifImagePlugin, Image, ImageOps, UnidentifiedImageError
from PIL.ExifTags import Base

from roadweather.media.damage import check_tail, decode_jpeg
from roadweather.media.parallel import usable_cores
from roadweather.schema.errors import InputError

Frame = NDArray[np.uint8]
"""RGB pixels, (height, width, 3); a batch of frames has one more axis in front."""
ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 512 * 2**20
_TOO_MANY_PIXELS = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
# Only a plain JPEG can be decoded reduced. These limits keep any other picture near 400 MB.
_MAX_WHOLE_PIXELS, _MAX_BY_FORMAT = 50_000_000, {"WEBP": 25_000_000, "AVIF": 25_000_000}
_LARGE_PIXELS = 16_000_000
_one_large_picture = threading.Lock()
# Naming them keeps Pillow from handing a file to an outside program, as it does for EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF")
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS rules
AvifImagePlugin.DEFAULT_MAX_THREADS = usable_cores()


def load_frame(source: ImageSource, size: int) -> Frame:
    """The whole picture, upright, squeezed to (size, size, 3) without cropping."""
    return to_frame(load_image(source, at_least=size), size)


def to_frame(image: Image.Image, size: int) -> Frame:
    if image.size != (size, size):
        image = image.resize((size, size), Image.Resampling.BILINEAR, reducing_gap=2)
    return np.asarray(image)


def load_image(source: ImageSource, at_least: int | None = None) -> Image.Image:
    """An upright 8-bit RGB image. It may come reduced, to sides of `at_least` pixels."""
    try:
        if isinstance(source, np.ndarray):
            return _as_rgb(_from_array(source))
        if isinstance(source, Image.Image):
            return _as_rgb(ImageOps.exif_transpose(source))
        with _open_file(source) as file:
            return _decode(file, at_least)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise InputError(_TOO_MANY_PIXELS) from None
    except Exception as error:  # decoders raise nearly any type on damaged input
        reason = getattr(error, "strerror", None) or f"damaged image: {error}"
        raise InputError(reason) from None


def _open_file(source: str | os.PathLike[str] | bytes) -> BinaryIO:
    if isinstance(source, bytes):
        return io.BytesIO(source)
    path = Path(source)
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"larger than the limit of {MAX_FILE_BYTES // 2**20} MB")
    return path.open("rb")


def _identify(file: BinaryIO) -> Image.Image:
    with suppress(UnidentifiedImageError):
        return Image.open(file, formats=_FORMATS)
    file.seek(0)
    head = file.read(12)
    if head[4:] in _HEIC_BRANDS:
        _enable_heic()
        return Image.open(file, formats=["HEIF"])
    raise InputError("not an image, or its header is damaged" if head else "the file is empty")


def _decode(file: BinaryIO, at_least: int | None) -> Image.Image:
    image = _identify(file)
    start, is_jpeg = file.tell(), image.format in ("JPEG", "MPO")
    pixels, is_reducible = image.width * image.height, is_jpeg and "progressive" not in image.info
    if pixels > MAX_PIXELS:
        raise InputError(_TOO_MANY_PIXELS)
    limit = _MAX_BY_FORMAT.get(str(image.format), _MAX_WHOLE_PIXELS)
    if pixels > limit and not is_reducible:
        kind = "progressive JPEG" if is_jpeg else image.format
        raise InputError(
            f"larger than the limit of {limit // 10**6} megapixels for {kind}: "
            "reduce it, or save it as a plain JPEG"
        )
    if at_least:
        image.draft("RGB", (at_least, at_least))
    is_large = (image.width * image.height if is_reducible else pixels) > _LARGE_PIXELS
    with _one_large_picture if is_large else nullcontext():
        if is_jpeg:
            file.seek(0)
            image = decode_jpeg(image, file.read(), start, at_least)
        else:
            check_tail(image, file)
        ImageOps.exif_transpose(image, in_place=True)
        image = _as_rgb(image)
        if is_large and at_least:
            image = image.reduce(max(1, min(image.size) // (2 * at_least)))
        return image


@cache
def _enable_heic() -> None:
    try:
        from pillow_heif import register_heif_opener
    except ImportError:
        raise InputError(
            "HEIC needs the `heic` extra: pip install '.[heic]', or pip install pillow-heif"
        ) from None
    register_heif_opener()


def _from_array(pixels: np.ndarray) -> Image.Image:
    is_grey = pixels.ndim == 2 and pixels.dtype in (np.uint8, np.uint16)
    is_colour = pixels.ndim == 3 and pixels.shape[2] in (3, 4) and pixels.dtype == np.uint8
    if not (is_grey or is_colour) or not pixels.size:
        raise InputError(
            f"expected uint8 RGB of shape (height, width, 3), not {pixels.dtype} {pixels.shape}"
        )
    return Image.fromarray(pixels)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16 bits to white, which looks like fog
        image = _from_deep(image)
    elif image.mode == "F":
        pixels = np.nan_to_num(np.asarray(image))
        if pixels.min() < 0 or pixels.max() > 1:
            raise InputError("a floating-point image must hold values from 0 to 1")
        image = Image.fromarray((pixels * 255).round().astype(np.uint8))
    elif image.mode == "P":
        image = image.convert("RGBA")
    return image if image.mode == "RGB" else image.convert("RGB")


def _from_deep(image: Image.Image) -> Image.Image:
    """Sensors store 10 to 14 bits in 16. Nothing tells that from a dark photo but a TIFF's tags."""
    pixels, tags = np.asarray(image), getattr(image, "tag_v2", {})
    top = int(pixels.max())
    bits = min(16, *tags.get(Base.BitsPerSample, [16]))
    if top <= (maximum := max(tags.get(Base.MaxSampleValue, [-1]))):
        bits = max(8, maximum.bit_length())
    if bits == 16 and top < 2**14 and (pixels % 257).any() and (pixels % 256).any():
        raise InputError(
            f"this 16-bit image uses only {top.bit_length()} bits, so its brightness is unknown: "
            "scale it to all 16 bits, or to 8"
        )
    return Image.fromarray((pixels >> (bits - 8)).clip(0, 255).astype(np.uint8))
