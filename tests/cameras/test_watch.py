import json
import os
import queue
import shutil
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from roadweather.cameras.camera_list import public_name, read_cameras
from roadweather.cameras.states import StateTracker
from roadweather.media.drawing import jpeg_bytes
from roadweather.media.video import open_file, timed_frames, to_image
from roadweather.schema.errors import InputError
from roadweather.schema.prediction import Answer
from tests.helpers import (
    COMMAND,
    background,
    free_port,
    http_server,
    json_lines,
    wait_for,
    write_video,
)

SECRET = "hunter2secret"


def states_of(*stretches):
    tracker, states = StateTracker(7, min_confidence=0.8), [None]
    for label, confidence, count in stretches:
        for _ in range(count):
            tracker.update(Answer("ok", label, confidence))
            states += [tracker.state] * (tracker.state != states[-1])
    return states[1:]


@pytest.mark.parametrize(
    ("stretches", "states"),
    [
        ([("sunny", 0.95, 9), ("foggy", 0.99, 4), ("sunny", 0.95, 9)], ["sunny"]),
        ([("foggy", 0.99, 1), ("sunny", 0.95, 9)], ["sunny"]),
        ([("sunny", 0.95, 9), ("foggy", 0.9, 9)], ["sunny", "foggy"]),
        ([("sunny", 0.95, 9), ("sunny", 0.7, 20)], ["sunny"]),
        ([("sunny", 0.95, 9), ("foggy", 0.55, 9)], ["sunny", "uncertain"]),
        (
            [("sunny", 0.95, 9), (None, None, 20), ("rainy", 0.9, 3)],
            ["sunny", "no_signal", "rainy"],
        ),
    ],
)
def test_states_change_only_for_good_reason(stretches, states):
    assert states_of(*stretches) == states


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


@pytest.mark.parametrize("key_interval", [1, 2, 3, 250])
def test_sampling_keeps_its_rate(clip, key_interval):
    with open_file(Path(clip(("sunny", 20), key_interval=key_interval))) as container:
        times = [seconds for seconds, _ in timed_frames(container, every=1)]
    assert 19 <= len(times) <= 21 and np.diff(times).max() <= 2


def test_two_close_key_frames_do_not_starve_the_long_stretch_after_them(scene):
    with av.open("cut.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, options={"sc_threshold": "0"})
        stream.codec_context.width = stream.codec_context.height = 256
        for number in range(100):
            frame = av.VideoFrame.from_image(scene())
            frame.pict_type = av.video.frame.PictureType.I if number in (0, 3) else 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    with open_file(Path("cut.mp4")) as container:
        assert [round(seconds) for seconds, _ in timed_frames(container, 1)] == list(range(10))


def test_rotated_video_is_turned_upright(scene):
    upright = scene(size=(96, 160))
    write_video("phone.mp4", [upright.rotate(-90, expand=True)] * 2, rotation=90)
    with open_file(Path("phone.mp4")) as container:
        image = to_image(next(timed_frames(container))[1])
    assert np.abs(np.asarray(image, int) - np.asarray(upright)).mean() < 8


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


@pytest.mark.parametrize(
    "url",
    [
        f"rtsp://admin:{SECRET}@127.0.0.1/live",
        f"rtsp://admin:a@b/#{SECRET}@127.0.0.1/live",
        f"rtsp://admin:{SECRET}?x@127.0.0.1/live",
        f"http://127.0.0.1/snap.cgi?user=a&pwd={SECRET}",
        f"http://127.0.0.1/snap.cgi?user=a@b.c&pwd={SECRET}",
        f"rtsp://127.0.0.1/user=admin_password={SECRET}_channel=1.sdp",
        f"admin:{SECRET}@127.0.0.1/live",
    ],
)
def test_a_name_holds_no_password(url):
    assert SECRET not in public_name(url)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cameras:\n  a:\n\tsource: URL", "line 3"),
        ("cameras:\n  a: URL\n  a: URL", "line 3 repeats 'a'"),
        ("cameras:\n  a: {source: URL, password: SECRET}", "password"),
        ("cameras:\n  a: {source: URL, crop: [0, 0, 640, 480]}", "crop"),
        ("cameras:\n  a: {source:URL}", "camera a"),
        ("cameras:\n  a: URL\nevery: 5", "beside"),
        ("", "needs `cameras:`"),
    ],
)
def test_a_bad_camera_file_names_the_cause_but_no_password(text, message):
    Path("cameras.yaml").write_text(
        text.replace("URL", "rtsp://u:SECRET@127.0.0.1/a").replace("SECRET", SECRET)
    )
    with pytest.raises(InputError, match=message) as error:
        read_cameras(["cameras.yaml"], {})
    assert SECRET not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_camera_file_as_windows_saves_it(encoding):
    Path("cameras.yaml").write_text(
        "Cameras:\r\n  Brücke:\r\n    Source: rtsp://127.0.0.1/a  \r\n    every: 2\r\n",
        encoding,
        newline="",
    )
    (camera,) = read_cameras(["cameras.yaml"], {})
    assert (camera.name, camera.every, camera.source.get_secret_value()) == (
        "Brücke",
        2,
        "rtsp://127.0.0.1/a",
    )


@contextmanager
def watching(model, *sources):
    """Yields a function that waits for the next event's state. Checks the exit and the output."""
    words = ["watch", *sources, "--model", model, "--every", "0.2", "--hold", "1"]
    lines, seen = queue.Queue(), []

    def next_event():
        seen.append(lines.get(timeout=90))
        return json.loads(seen[-1])

    with background([*COMMAND, *words], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        threading.Thread(
            target=lambda: [lines.put(line) for line in process.stdout], daemon=True
        ).start()
        yield next_event
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
        output = "".join(seen) + process.stderr.read()
    assert SECRET not in output and "Traceback" not in output


def test_snapshots_go_on_beside_a_hanging_camera(weather_run, scene):
    shown, release = [jpeg_bytes(scene("snowy"))], threading.Event()

    def answer(request):
        if request.path == "/hangs":
            release.wait(60)
        if not request.headers.get("Authorization", "").startswith("Digest"):
            return 401, b"", {"WWW-Authenticate": 'Digest realm="camera", nonce="1", qop="auth"'}
        return 200, shown[0]

    with (
        http_server(answer) as address,
        watching(
            weather_run, f"http://{address}/hangs", f"http://u:{SECRET}@{address}/a.jpg"
        ) as next_event,
    ):
        assert next_event()["state"] == "snowy"
        shown[0] = shown[0][:2000]  # cut off, which must not turn into fog
        assert [next_event()["state"] for _ in range(2)] == ["no_signal"] * 2
        release.set()


@contextmanager
def rtsp_camera(port, image):
    """A mediamtx server on loopback, with a thread that publishes `image` to it."""
    off = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    users = f"[{{user: cam, pass: {SECRET}, permissions: [{{action: read}}, {{action: publish}}]}}]"
    Path("mediamtx.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{off}"
        f"authInternalUsers: {users}\npaths: {{all_others: }}\n"
    )
    url = f"rtsp://cam:{SECRET}@127.0.0.1:{port}/road"

    environment = os.environ | {"MTX_MOQ": "no"}  # a protocol that only newer releases know

    def publish():
        with (
            suppress(av.FFmpegError),
            av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output,
        ):
            stream = output.add_stream("libx264", 10, options={"g": "10", "tune": "zerolatency"})
            stream.codec_context.width, stream.codec_context.height = image.size
            for number in range(1200):
                frame = av.VideoFrame.from_ndarray(
                    np.roll(np.asarray(image), number % 4, 1), "rgb24"
                )
                frame.pts, frame.time_base = number, Fraction(1, 10)
                output.mux(stream.encode(frame))
                time.sleep(0.1)

    with (
        Path("mediamtx.log").open("w") as log,
        background(["mediamtx", "mediamtx.yml"], stdout=log, env=environment),
    ):
        wait_for(lambda: "[RTSP]" in Path("mediamtx.log").read_text(), 30)
        threading.Thread(target=publish, daemon=True).start()
        wait_for(lambda: "publishing" in Path("mediamtx.log").read_text(), 30)
        yield url


@pytest.mark.skipif(not shutil.which("mediamtx"), reason="needs mediamtx, which .ci/run installs")
def test_an_rtsp_server_dies_and_returns_with_another_size(weather_run, scene):
    port = free_port()
    first = rtsp_camera(port, scene("snowy", size=(320, 240)))
    with watching(weather_run, first.__enter__()) as next_event:
        try:
            assert next_event()["state"] == "snowy"
        finally:
            first.__exit__(None, None, None)
        assert next_event()["state"] == "no_signal"
        with rtsp_camera(port, scene("sunny", size=(640, 360))):
            event = next_event()
        assert (event["previous"], event["state"]) == ("no_signal", "sunny")
        assert event["camera"] == f"rtsp://127.0.0.1:{port}/road"
