"""The one image loader, for training, scoring and every way of predicting."""

import io
import os
import warnings
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from roadweather.schema.errors import InputError

Frame = NDArray[np.uint8]
"""RGB pixels, (height, width, 3); a batch of frames has one more axis in front."""
ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 512 * 2**20
_TOO_MANY_PIXELS = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
# Naming them keeps Pillow from handing a file to an outside program, as it does for EPS.
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF")
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS rules


def load_frame(source: ImageSource, size: int) -> Frame:
    """The whole picture, upright, squeezed to (size, size, 3) without cropping."""
    return to_frame(load_image(source, at_least=size), size)


def to_frame(image: Image.Image, size: int) -> Frame:
    if image.size != (size, size):
        image = image.resize((size, size), Image.Resampling.BILINEAR, reducing_gap=2)
    return np.asarray(image)


def load_image(source: ImageSource, at_least: int | None = None) -> Image.Image:
    """An upright 8-bit RGB image. A JPEG may come reduced, to sides of `at_least` pixels."""
    try:
        if isinstance(source, np.ndarray):
            return _as_rgb(_from_array(source))
        if isinstance(source, Image.Image):
            return _as_rgb(ImageOps.exif_transpose(source))
        with _open_file(source) as file:
            image = _identify(file)
            if image.width * image.height > MAX_PIXELS:
                raise InputError(_TOO_MANY_PIXELS)
            if at_least:
                image.draft("RGB", (at_least, at_least))
            if image.format == "JPEG" and _ends_in_filler(image, file, at_least):
                raise InputError("damaged image: its data ends early")
            ImageOps.exif_transpose(image, in_place=True)
            return _as_rgb(image)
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


def _ends_in_filler(image: Image.Image, file: BinaryIO, at_least: int | None) -> bool:
    """Cameras may close a cut-off JPEG properly. The decoder then fills it with foggy mid-grey."""
    if image.getpixel((image.width - 1, image.height - 1)) not in (128, (128, 128, 128)):
        return False
    # More data before the end marker changes the picture only if the decoder had run out.
    file.seek(0)
    data, marker, _ = file.read().rpartition(b"\xff\xd9")
    longer = Image.open(io.BytesIO(data + b"\x55" * 256 + marker), formats=["JPEG"])
    if at_least:
        longer.draft("RGB", (at_least, at_least))
    return longer.tobytes() != image.tobytes()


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
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    elif image.mode == "F":
        pixels = np.nan_to_num(np.asarray(image))
        if pixels.min() < 0 or pixels.max() > 1:
            raise InputError("a floating-point image must hold values from 0 to 1")
        image = Image.fromarray((pixels * 255).round().astype(np.uint8))
    elif image.mode == "P":
        image = image.convert("RGBA")
    return image if image.mode == "RGB" else image.convert("RGB")
