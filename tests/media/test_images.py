import io
import resource
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from roadweather.media import images
from roadweather.media.drawing import jpeg_bytes
from roadweather.media.images import load_frame
from roadweather.schema.errors import InputError
from tests.helpers import json_lines, run_process


def distance(first, second):
    return np.abs(load_frame(first, 64).astype(int) - load_frame(second, 64)).mean()


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"format": "JPEG", "progressive": True}),
        ("CMYK", {"format": "JPEG"}),
        ("RGBA", {"format": "PNG"}),
        ("P", {"format": "PNG"}),
        ("P", {"format": "GIF"}),
        ("RGB", {"format": "WEBP"}),
        ("RGB", {"format": "BMP"}),
        ("RGB", {"format": "TIFF"}),
    ],
)
def test_format_is_read_whatever_the_extension(scene, mode, options):
    scene().convert(mode).save("photo.jpg", **options)
    assert distance("photo.jpg", scene()) < 4


def test_heic_and_the_message_without_its_extra(scene, monkeypatch):
    import pillow_heif

    pillow_heif.from_pillow(scene()).save("photo.jpg")
    assert distance("photo.jpg", scene()) < 4
    images._enable_heic.cache_clear()
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(InputError, match="`heic` extra"):
        load_frame("photo.jpg", 64)


@pytest.mark.parametrize("suffix", ["png", "tiff"])
def test_sixteen_bit_grey_is_scaled_not_clipped(scene, suffix):
    grey = scene().convert("L")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(f"deep.{suffix}")
    assert distance(f"deep.{suffix}", grey) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF"])
def test_cut_off_file_is_an_error(scene, format):
    buffer = io.BytesIO()
    scene().save(buffer, format)
    with pytest.raises(InputError):
        load_frame(buffer.getvalue()[: buffer.tell() * 2 // 3], 64)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tiff", "webp"])
@pytest.mark.parametrize(("tag", "turn"), [(3, 180), (6, 90), (8, 270)])
def test_tagged_image_equals_its_upright_copy(scene, suffix, tag, turn):
    upright, exif = scene(size=(320, 192)), Image.Exif()
    exif[0x0112] = tag
    upright.rotate(turn, expand=True).save(f"tagged.{suffix}", exif=exif)
    assert distance(f"tagged.{suffix}", upright) < (3 if suffix in ("jpg", "webp") else 0.01)
    with Image.open(f"tagged.{suffix}") as opened:
        assert distance(opened, upright) < 3


def test_cut_off_jpeg_with_an_end_marker_is_an_error(scene):
    whole = jpeg_bytes(scene())
    with pytest.raises(InputError, match="ends early"):
        load_frame(whole[: len(whole) // 2] + whole[-2:], 64)
    grey_below = scene()
    grey_below.paste((128, 128, 128), (0, 128, 256, 256))
    assert (load_frame(jpeg_bytes(grey_below), 64)[-8:] == 128).all()


def test_edges_of_a_wide_frame_survive():
    wide = np.zeros((90, 160, 3), np.uint8)
    wide[:, :8], wide[:, -8:] = (255, 0, 0), (0, 255, 0)
    frame = load_frame(wide, 64)
    assert frame[32, 0].tolist() == [255, 0, 0]
    assert frame[32, -1].tolist() == [0, 255, 0]


def test_wrong_array_is_refused():
    with pytest.raises(InputError, match="uint8 RGB"):
        load_frame(np.zeros((3, 64, 64), np.float32), 64)


def test_limits_under_a_memory_cap(weather_run):
    Image.linear_gradient("L").resize((10_000, 10_000)).save("100-megapixels.jpg")
    Image.new("L", (1, 1)).save("bomb.png")
    bomb = bytearray(Path("bomb.png").read_bytes())
    bomb[16:24] = struct.pack(">II", 12_000, 12_000)
    bomb[29:33] = struct.pack(">I", zlib.crc32(bomb[12:29]))
    Path("bomb.png").write_bytes(bomb)
    with Path("huge.jpg").open("wb") as file:
        file.truncate(images.MAX_FILE_BYTES + 1)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))

    result = run_process(
        "predict", ".", "--model", weather_run, "--format", "jsonl", preexec_fn=cap
    )
    large, too_wide, too_long = json_lines(result.stdout)
    assert large["label"]
    assert "120 megapixels" in too_wide["error"]
    assert "512 MB" in too_long["error"]
