import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from roadweather.media.video import open_file, timed_frames
from tests.helpers import (
    http_server,
    json_lines,
    write_video,
)


@pytest.fixture
def clip(scene):
    """A video of (weather, seconds) stretches at two frames a second."""

    def write(*stretches, name="clip.mp4", **options):
        weathers = [weather for weather, seconds in stretches for _ in range(2 * seconds)]
        black = Image.new("RGB", (160, 96))
        images = [
            scene(weather, n % 7, black.size) if weather else black
            for n, weather in enumerate(weathers)
        ]
        return write_video(name, images, rate=2, **options)

    return write


def test_video_events_outputs_and_webhook(cli, clip, weather_run, fog_run):
    video = clip(("sunny", 8), ("snowy", 2), ("sunny", 6), ("snowy", 10), (None, 10))
    posts = []

    def flaky(request):
        posts.append(json.loads(request.body))
        return (500 if len(posts) == 1 else 200), b""

    with http_server(flaky) as address:
        outputs = [
            "--annotate",
            "out.mp4",
            "--timeline",
            "out.png",
            "--save-frames",
            "frames",
            "--webhook",
            f"http://{address}/",
        ]
        events = json_lines(
            cli("watch", video, "--model", weather_run, "--model", fog_run, *outputs).out
        )
    weather = [event for event in events if event["model"] == str(weather_run)]
    assert [(event["previous"], event["state"]) for event in weather] == [
        (None, "sunny"),
        ("sunny", "snowy"),
        ("snowy", "no_signal"),
    ]
    assert 16 < weather[1]["time"] < 24
    assert "fog_share" in next(event for event in events if event["model"] == str(fog_run))
    assert posts[1:] == events
    assert all(Path(event["frame"]).exists() for event in events)
    with open_file(Path("out.mp4")) as copy:
        assert len(list(timed_frames(copy))) == 72
    assert Image.open("out.png").width > 500
    assert "is the input" in cli("watch", video, "--annotate", video, code=1).err


def test_saved_frames_keep_their_cap_and_spare_other_files(cli, clip, weather_run):
    Path("frames").mkdir()
    Path("frames/mine.jpg").write_bytes(bytes(50_000))
    video = clip(*[("sunny", 4), ("snowy", 4)] * 3)
    result = cli(
        "watch",
        video,
        "--model",
        weather_run,
        "--hold",
        "3",
        "--save-frames",
        "frames",
        "--max-megabytes",
        "0.015",
    )
    kept = list(Path("frames").glob("event-*"))
    assert 0 < len(kept) < len(json_lines(result.out))
    assert sum(file.stat().st_size for file in kept) <= 15_000 and Path("frames/mine.jpg").exists()


@pytest.mark.parametrize("key_interval", [4, 250])
def test_a_frozen_picture_is_no_signal(cli, scene, weather_run, key_interval):
    video = write_video(
        "still.mp4", [scene(size=(640, 360))] * 80, rate=2, key_interval=key_interval
    )
    assert [
        event["state"] for event in json_lines(cli("watch", video, "--model", weather_run).out)
    ] == ["sunny", "no_signal"]


def test_crop_and_a_broken_video_beside_it(cli, scene, weather_run):
    halves = [Image.fromarray(np.hstack([scene("snowy", n), scene("rainy", n)])) for n in range(8)]
    write_video("both.mp4", halves, rate=2)
    Path("broken.mp4").write_bytes(b"no video")
    Path("cameras.yaml").write_text(
        "cameras:\n  NO: {source: both.mp4, crop: [0, 0, 0.5, 1]}\n"
        "  010: {source: both.mp4, crop: [0.5, 0, 1, 1]}\n  x: broken.mp4\n"
    )
    result = cli("watch", "cameras.yaml", "--model", weather_run, code=1)
    assert {event["camera"]: event["state"] for event in json_lines(result.out)} == {
        "NO": "snowy",
        "010": "rainy",
    }
    assert "broken.mp4 is not a readable video" in result.err


def test_a_black_picture_is_no_signal_with_its_reason_and_a_video_leaves_no_state(cli, clip):
    events = json_lines(cli("watch", clip((None, 4)), "--model", "fog").out)
    assert [(each["state"], each["reason"]) for each in events] == [
        ("no_signal", "the frame is black")
    ]
    assert not Path(os.environ["ROADWEATHER_STATE"]).exists()


@pytest.mark.parametrize("words", [("--hold", "inf"), ("--hold", "1e30"), ("--every", "0")])
def test_a_setting_out_of_range_is_one_line_that_names_it(cli, words):
    (line,) = cli("watch", "rtsp://127.0.0.1/a", *words, code=1).err.splitlines()
    assert words[0].removeprefix("--") in line
