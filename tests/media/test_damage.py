import io

import numpy as np
import pytest
from PIL import Image

from roadweather import Predictor
from roadweather.inference.usability import why_unusable
from roadweather.media import images
from roadweather.media.images import load_frame, load_image
from roadweather.schema.errors import InputError

JPEGS = [
    {},
    {"optimize": True},
    {"progressive": True},
    {"restart_marker_rows": 1},
    {"subsampling": 0, "quality": 95},
]


@pytest.fixture(scope="module")
def photo(scene):
    grain = np.random.default_rng(0).normal(0, 6, (240, 320, 3))
    return Image.fromarray((np.asarray(scene(size=(320, 240))) + grain).clip(0, 255).astype("u1"))


def saved(image, format="JPEG", **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def zeroed(data, start, end=1.0):
    start, end = int(start * len(data)), int(end * len(data))
    return data[:start] + bytes(end - start) + data[end:]


def same(first, second):
    return np.array_equal(load_frame(first, 64), load_frame(second, 64))


@pytest.mark.parametrize("options", JPEGS, ids=str)
def test_a_jpeg_needs_all_of_its_data_but_no_end_marker(photo, options):
    whole = saved(photo, **options)
    padding = bytes(4096)
    for sound in (whole[:-2], whole[:-1], whole + padding, whole[:-2] + padding):
        assert same(sound, whole)
    assert same(whole[:-2] + padding + whole[-2:], whole)
    cuts = [int(share * len(whole)) for share in (0.2, 0.5, 0.7, 0.9, 0.98)]
    for cut in (*cuts, whole.rfind(b"\xff\xda")):
        with pytest.raises(InputError):
            load_image(whole[:cut], 64)


@pytest.mark.parametrize("options", JPEGS, ids=str)
@pytest.mark.parametrize("start", [0.3, 0.5, 0.9])
def test_a_jpeg_with_zeros_for_data_is_damaged(photo, options, start):
    whole = saved(photo, **options)
    tail = zeroed(whole, start)
    for damaged in (tail, tail[:-2] + whole[-2:], zeroed(whole, start - 0.2, start)):
        with pytest.raises(InputError, match="damaged"):
            load_image(damaged, 64)


@pytest.mark.parametrize("format", ["BMP", "TIFF", "PNG", "WEBP", "GIF", "AVIF"])
def test_any_format_with_a_tail_of_zeros_is_damaged_but_not_when_padded(photo, format):
    whole = saved(photo, format)
    for start in (0.5, 0.8):
        with pytest.raises(InputError, match="damaged"):
            load_image(zeroed(whole, start))
    assert same(whole + bytes(300 if format == "AVIF" else 100_000), whole)


@pytest.mark.parametrize(
    ("format", "options"),
    [("BMP", {}), ("TIFF", {}), ("JPEG", {"optimize": True}), ("JPEG", {"progressive": True})],
)
def test_black_that_is_stored_as_zeros_is_no_damage(photo, format, options):
    bars = Image.new("RGB", (640, 1280))
    black = saved(bars, format, **options)
    bars.paste(photo.resize((640, 320)), (0, 480))
    fading = np.asarray(photo) * np.linspace(1, -0.5, 240).clip(0)[:, None, None]
    night = Image.fromarray(fading.astype("u1")[:: -1 if format == "BMP" else 1])
    assert load_frame(black, 64).max() == 0
    for image in (bars, night):
        assert load_image(saved(image, format, **options)).size == image.size


@pytest.mark.parametrize("bits", [8, 10, 12, 14])
def test_fewer_bits_in_sixteen_are_refused_unless_a_tag_tells(photo, bits):
    grey = photo.convert("L")
    deep = Image.fromarray((np.asarray(grey) / 255 * (2**bits - 1)).round().astype(np.uint16))
    with pytest.raises(InputError, match=f"only {bits} bits"):
        load_image(saved(deep, "PNG"))
    assert same(saved(deep, "TIFF", tiffinfo={281: 2**bits - 1}), grey)


def test_a_dark_photo_that_was_scaled_to_sixteen_bits_stays_dark(photo):
    dark = np.asarray(photo.convert("L")) // 8
    assert same(saved(Image.fromarray(dark.astype(np.uint16) * 257), "PNG"), dark)


def test_a_huge_webp_is_refused_before_it_is_decoded():
    huge = bytearray(saved(Image.new("RGB", (16, 16)), "WEBP"))
    huge[26:30] = (9_000).to_bytes(2, "little") * 2
    with pytest.raises(InputError, match="25 megapixels for WEBP"):
        load_image(bytes(huge))


def test_a_large_picture_is_reduced_before_the_next_is_decoded(photo, monkeypatch):
    monkeypatch.setattr(images, "_LARGE_PIXELS", 1000)
    assert load_image(saved(photo, "PNG"), at_least=30).size == (80, 60)


@pytest.mark.parametrize("size", [(16, 12), (480, 1), (1, 480), (640, 40)])
def test_a_tiny_picture_is_unusable(photo, size):
    result = Predictor("fog").predict(photo.resize(size))
    assert result.status == "unusable" and "too small" in result.error


@pytest.mark.parametrize(
    ("colour", "box"),
    [
        ((128, 128, 128), (0, 120, 320, 240)),
        ((128, 128, 128), (0, 0, 320, 100)),
        ((128, 128, 128), (200, 0, 320, 240)),
        ((0, 135, 0), (0, 180, 320, 240)),
        ((0, 0, 0), (0, 120, 320, 240)),
        (None, (0, 120, 320, 240)),
    ],
)
def test_a_partly_blank_or_smeared_frame_is_unusable(photo, colour, box):
    image = photo.copy()
    image.paste(colour or photo.crop((0, 150, 320, 151)).resize((320, 120)), box)
    assert why_unusable(load_frame(saved(image, quality=85), 256)) == "part of the frame is blank"


@pytest.mark.parametrize("weather", ["sunny", "foggy", "snowy", "rainy"])
def test_scenes_stay_usable_also_between_black_bars(scene, weather):
    for seed in range(8):
        boxed = Image.new("RGB", (256, 400))
        boxed.paste(image := scene(weather, seed), (0, 72))
        assert not why_unusable(load_frame(image, 256)) and not why_unusable(load_frame(boxed, 256))
