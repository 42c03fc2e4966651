import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from roadweather.cameras.health import FreezeDetector, quality_of
from roadweather.cameras.outline import Outline
from roadweather.media.video import file_frames, to_image
from tests.helpers import write_video

SIZE = (320, 192)


def with_clock(image, seconds, place=(6, 4)):
    image = image.copy()
    text = f"2027-01-31 08:{seconds // 60:02}:{seconds % 60:02}"
    ImageDraw.Draw(image).text(place, text, "white", ImageFont.load_default(14))
    return image


def with_noise(image, seed, amount=1.0):
    noise = amount * np.random.default_rng(seed).standard_normal((*image.size[::-1], 1), np.float32)
    return Image.fromarray((np.asarray(image) + noise).round().clip(0, 255).astype(np.uint8))


def as_jpeg(image, quality=80):
    image.save(buffer := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(buffer)


def as_video(images):
    video = write_video(Path("clip.mp4"), images, rate=1, key_interval=2)
    return [to_image(frame) for _, frame in file_frames(video, 1)]


def longest_still(images, is_video=False):
    detector = FreezeDetector()
    return max(
        detector.still_for(image, now, is_video, quality_of(image))
        for now, image in enumerate(images)
    )


@pytest.mark.parametrize("place", [(6, 4), (170, 172), (90, 90)])
def test_a_still_is_frozen_wherever_its_clock_ticks(scene, place):
    still = scene("foggy", size=SIZE)
    assert longest_still(as_jpeg(with_clock(still, 9 * n, place)) for n in range(12)) == 11


@pytest.mark.parametrize("weather", ["foggy", "sunny"])
def test_a_still_that_is_encoded_again_and_again_is_frozen(scene, weather):
    still = scene(weather, size=SIZE)
    assert longest_still(as_jpeg(still, 70 + 7 * n % 20) for n in range(10)) == 9
    assert longest_still(as_video([with_clock(still, n) for n in range(44)]), is_video=True) >= 30


def test_quiet_fog_lives_by_its_noise(scene):
    fog = scene("foggy", size=SIZE)
    frames = [with_noise(fog, n) for n in range(16)]
    assert longest_still(map(as_jpeg, frames)) == 0
    assert longest_still(as_video(frames), is_video=True) < 5


def test_one_small_car_is_life_in_a_picture_without_noise(scene):
    frames = [scene(size=SIZE) for _ in range(14)]
    for n, frame in enumerate(frames):
        frame.paste("white", (20 * n, 110, 20 * n + 24, 126))
    assert longest_still(frames, is_video=True) < 6


def moves(*stretches):
    """The numbers of the pictures that show a move, for stretches of (picture, minutes)."""
    outline = Outline()
    frames = [image for image, minutes in stretches for _ in range(minutes)]
    return [
        n
        for n, image in enumerate(frames)
        if outline.has_moved(np.asarray(with_noise(image, n, 3)), 60 * n)
    ]


@pytest.fixture
def town():
    """Buildings of many sizes and shades."""
    image, rng = Image.new("RGB", (256, 256), "#999999"), np.random.default_rng(0)
    for x, y, width, height, shade in rng.integers(0, 256, (70, 5)).tolist():
        image.paste((shade,) * 3, (x, y, x + 8 + width // 6, y + 8 + height // 6))
    return image


@pytest.mark.parametrize("box", [(32, 32, 224, 224), (64, 64, 192, 192), (50, 0, 256, 256)])
def test_a_zoom_or_a_turn_is_noticed_once_and_soon(town, box):
    assert moves((town, 5), (town.resize(town.size, box=box), 15)) == [10]


@pytest.mark.parametrize(
    "light",
    [lambda level: 150 + level // 5, lambda level: level // 8, lambda level: 255 - level // 2],
    ids=["haze", "night", "snow on what was dark"],
)
def test_weather_is_not_a_move(town, light):
    assert moves((town, 5), (town.point(light), 10), (town, 7)) == []


def test_a_lorry_that_stops_in_front_is_not_a_move(town):
    assert moves((town, 5), (town.rotate(90), 4), (town, 5)) == []
