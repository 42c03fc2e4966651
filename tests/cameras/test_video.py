from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from PIL import Image

from roadweather.media import video
from roadweather.media.video import file_frames, open_file, timed_frames, to_image
from roadweather.schema.errors import InputError
from tests.cameras.mock_cameras import picture
from tests.helpers import write_video


def frames(count):
    return [picture(50 + 10 * (number % 7)) for number in range(count)]


@pytest.mark.parametrize("key_interval", [1, 2, 3, 250])
def test_sampling_keeps_its_rate(key_interval):
    write_video("clip.mp4", frames(40), rate=2, key_interval=key_interval)
    times = [seconds for seconds, _ in file_frames(Path("clip.mp4"), every=1)]
    assert 19 <= len(times) <= 21 and np.diff(times).max() <= 2


def test_two_close_key_frames_do_not_starve_the_long_stretch_after_them():
    with av.open("cut.mp4", "w") as container:
        stream = container.add_stream("libx264", 10, options={"sc_threshold": "0"})
        stream.codec_context.width = stream.codec_context.height = 64
        for number in range(100):
            frame = av.VideoFrame.from_image(picture())
            frame.pict_type = av.video.frame.PictureType.I if number in (0, 3) else 0
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    with open_file(Path("cut.mp4")) as container:
        assert [round(seconds) for seconds, _ in timed_frames(container, 1)] == list(range(10))


def test_rotated_video_is_turned_upright():
    upright = Image.linear_gradient("L").resize((96, 160)).convert("RGB")
    write_video("phone.mp4", [upright.rotate(-90, expand=True)] * 2, rotation=90)
    with open_file(Path("phone.mp4")) as container:
        image = to_image(next(timed_frames(container))[1])
    assert np.abs(np.asarray(image, int) - np.asarray(upright)).mean() < 8


def write_clip(name, sound=0, **options):
    """Ten seconds of video, beside `sound` seconds of silence."""
    with av.open(name, "w", container_options=options) as container:
        stream = container.add_stream("libx264", 4, options={"g": "8", "preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = picture().size
        audio = container.add_stream("aac", 8000, layout="mono") if sound else None
        for image in frames(40):
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode(None))
        if audio:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound), "f4"), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux([*audio.encode(silence), *audio.encode(None)])
    return Path(name)


CLIPS = [
    ("a.mp4", {"movflags": "faststart"}),
    ("a.mp4", {"movflags": "frag_keyframe+empty_moov"}),
    ("a.mkv", {}),
    ("a.avi", {}),
    ("a.flv", {}),
]


@pytest.mark.parametrize(("name", "options"), CLIPS)
@pytest.mark.parametrize("every", [1, 5, 60])
def test_a_cut_off_file_gives_its_frames_and_then_says_where_it_broke(name, options, every):
    whole, times = write_clip(name, **options).read_bytes(), []
    Path(name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError, match=r"breaks off at [4-7]\.\d s"):
        times.extend(seconds for seconds, _ in file_frames(Path(name), every))
    assert times[0] == 0


def test_a_file_cut_within_its_second_key_frame_still_gives_the_first():
    whole, times = write_clip("a.mp4", movflags="faststart").read_bytes(), []
    with av.open("a.mp4") as container:
        _, second, *_ = (packet.pos for packet in container.demux() if packet.is_keyframe)
    Path("a.mp4").write_bytes(whole[: second + 50])
    with pytest.raises(InputError, match="breaks off"):
        times.extend(seconds for seconds, _ in file_frames(Path("a.mp4"), 10))
    assert times == [0]


def test_a_file_whose_second_half_is_zeros_breaks_off():
    whole = write_clip("a.mp4", movflags="faststart").read_bytes()
    Path("a.mp4").write_bytes(whole[: len(whole) // 2].ljust(len(whole), b"\0"))
    with pytest.raises(InputError, match=r"breaks off at \d\.\d s of 10"):
        list(file_frames(Path("a.mp4"), 1))


@pytest.mark.parametrize(("name", "options"), [*CLIPS, ("a.ts", {}), ("a.h264", {})])
def test_a_whole_file_is_no_error_even_with_longer_sound(name, options):
    for sound in (0, 14 * (name != "a.h264")):
        assert 9 <= len(list(file_frames(write_clip(name, sound, **options), 1))) <= 11


@pytest.mark.parametrize(("speed", "cost", "share"), [(1, 0, 1), (1, 0.2, 0.5), (0.2, 0, 0.3)])
def test_a_live_stream_skips_frames_only_while_that_helps(monkeypatch, speed, cost, share):
    """`speed` is that of the camera's clock, and `cost` the seconds that decoding a frame takes."""
    clock, decoded = SimpleNamespace(now=0.0), 0
    monkeypatch.setattr(video, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def packets():
        for number in range(2000):
            clock.now = max(clock.now, number / 10 / speed)
            yield number / 10, SimpleNamespace(is_keyframe=number % 20 == 0, size=1)

    for _ in video.needed_packets(packets(), 0.1, every=1, may_lag=True):
        clock.now, decoded = clock.now + cost, decoded + 1
    assert decoded >= 0.9 * share * 2000 and clock.now < 200 / speed + 10
