import asyncio
import os
import shutil
import threading
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st

from roadweather.cameras.sources import failures, rhythm
from roadweather.cameras.sources.mjpeg import Splitter
from roadweather.cameras.sources.readings import Picture, Trouble
from tests.cameras.mock_cameras import (
    SECRET,
    asynchronous,
    encoded,
    first,
    following,
    level_of,
    next_of,
    picture,
    serving,
    until,
)
from tests.helpers import background, free_port, wait_for, write_video

MULTIPART = "Content-Type: multipart/x-mixed-replace; boundary=frame"


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(rhythm, "_FIRST_RETRY", 0.02)
    monkeypatch.setattr(rhythm, "_LAST_RETRY", 0.1)
    monkeypatch.setattr(rhythm, "_GRACE", 0.1)


@pytest.fixture
def certificate():
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    return authority.issue_cert("127.0.0.1")


def stream_threads():
    return [thread for thread in threading.enumerate() if thread.name == "stream"]


def part(level):
    return b"--frame\r\nContent-Type: image/jpeg\r\n\r\n" + encoded(level) + b"\r\n"


@pytest.mark.parametrize("content_type", [MULTIPART, "Content-Type: application/octet-stream"])
@asynchronous
async def test_each_frame_of_a_slow_mjpeg_over_https_counts_as_it_arrives(
    certificate, content_type
):
    wanted = asyncio.Queue()

    async def answer(request):
        request.send(b"", 200, content_type, length=False)
        while True:
            await request.more(part(await wanted.get()))

    async with (
        serving(answer, certificate) as server,
        following(server.url, every=0.01, ca_file="ca.pem") as feed,
    ):
        for level in (50, 100, 150):
            wanted.put_nowait(level)
            assert level_of(reading := await anext(feed)) == level
        assert reading.is_video and feed.kind == "stream" and len(server.requests) == 1


@asynchronous
async def test_a_slow_reader_gets_the_newest_frame_and_silence_is_trouble(monkeypatch):
    monkeypatch.setattr(failures, "TIMEOUT", 0.5)

    async def answer(request):
        if len(server.requests) == 1:
            request.send(part(50) + part(100) + part(150), 200, MULTIPART, length=False)
        await asyncio.sleep(60)

    async with serving(answer) as server, following(server.url, every=0.01) as feed:
        assert level_of(await anext(feed)) == 150
        assert "no frame within" in (await anext(feed)).reason


@given(st.lists(st.integers(1, 3000), min_size=1), st.binary(max_size=20).map(bytes.hex))
def test_frames_are_found_however_they_are_cut_up(sizes, filler):
    frames = [encoded(50, exif=b"Exif\0\0" + encoded(10)), encoded(100, progressive=True)]
    data = filler.encode().join([b"", frames[0], encoded(150)[:900], frames[1], b""])
    splitter, found = Splitter(), []
    while data:
        size = sizes[len(data) % len(sizes)]
        found += splitter.frames(data[:size])
        data = data[size:]
    assert found == frames


def write_playlist(levels=(50, 100, 150), frames=2, **options):
    """A segment of `frames` tenths of a second for each level."""
    options = {"hls_time": str(frames / 10), "hls_list_size": "0", **options}
    with av.open("a.m3u8", "w", format="hls", container_options=options) as output:
        stream = output.add_stream("libx264", 10, options={"g": str(frames), "tune": "zerolatency"})
        stream.codec_context.width, stream.codec_context.height = picture().size
        for level in levels:
            for _ in range(frames):
                output.mux(stream.encode(av.VideoFrame.from_image(picture(level))))
        output.mux(stream.encode(None))


def files(request):
    if request.path == "/live":
        return request.send(b"", 302, "Location: /elsewhere/a.m3u8")
    if not request.path.startswith("/elsewhere/") or not Path(Path(request.path).name).exists():
        return request.send(b"", 404)
    content = Path(Path(request.path).name).read_bytes()
    request.send(content, 200, "Content-Type: application/octet-stream")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"hls_segment_type": "fmp4"},
        {"hls_flags": "single_file"},
        {"hls_key_info_file": "key.txt"},
    ],
)
@asynchronous
async def test_hls_over_https_is_known_by_content_and_needs_one_login(certificate, options):
    Path("key").write_bytes(bytes(range(16)))
    Path("key.txt").write_text("key\nkey\n")
    write_playlist(**options)
    Path("master").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n/live\n")

    def answer(request):
        if "authorization" in request.headers:
            return files(request)
        request.send(b"", 401, "WWW-Authenticate: Basic")

    async with serving(answer, certificate) as server:
        source = f"{server.with_login('a#b')}/elsewhere/master"
        async with following(source, every=0.01, ca_file="ca.pem") as feed:
            while level_of(await next_of(Picture, feed)) != 150:
                pass
    assert sum("authorization" not in request.headers for request in server.requests) == 1


@asynchronous
async def test_a_live_playlist_starts_at_its_last_byte_range():
    write_playlist(frames=15, hls_flags="single_file+omit_endlist")
    async with serving(files) as server:
        assert await first(f"{server.url}/live") == 150


@asynchronous
async def test_a_long_segment_is_played_at_its_own_speed_and_its_thread_stops():
    write_playlist([100], frames=100, hls_flags="omit_endlist")
    async with serving(files) as server:
        async with following(f"{server.url}/live", every=0.1) as feed:
            assert [level_of(await anext(feed)) for _ in range(5)] == [100] * 5
            (thread,) = (each for each in stream_threads() if not each.stop.is_set())
        await until(lambda: not thread.is_alive())


@asynchronous
async def test_a_playlist_that_has_stopped_is_not_played_again(monkeypatch):
    write_playlist([100], frames=3, hls_flags="omit_endlist")
    monkeypatch.setattr(failures, "TIMEOUT", 0.5)
    async with serving(files) as server, following(f"{server.url}/live", every=0.01) as feed:
        await next_of(Picture, feed)
        await next_of(Trouble, feed)
        assert (
            await anext(feed) == await anext(feed) == Trouble("its playlist gets no new segments")
        )
        write_playlist([150], frames=15, hls_flags="omit_endlist", start_number="7")
        assert level_of(await next_of(Picture, feed)) == 150


@asynchronous
async def test_segments_must_be_trusted_and_on_the_web(certificate):
    write_playlist([100])
    playlist = Path("a.m3u8").read_text()
    async with serving(files) as server, serving(files, certificate) as other:
        Path("a.m3u8").write_text(playlist.replace("a0.ts", f"{other.url}/elsewhere/a0.ts"))
        assert "certificate" in await first(f"{server.url}/live")
        assert await first(f"{server.url}/live", ca_file="ca.pem") == 100
        Path("a.m3u8").write_text(playlist.replace("a0.ts", Path("a0.ts").resolve().as_uri()))
        assert "not HTTP" in await first(f"{server.url}/live")


@pytest.mark.parametrize("name", ["clip.ts", "clip.flv", "clip.mp4"])
@asynchronous
async def test_plain_video_over_https_with_the_cameras_own_certificate(name):
    write_video(name, [picture(100)] * 5)
    own = trustme.CA().issue_cert("camera.test")
    own.cert_chain_pems[0].write_to_path("own.pem")
    async with serving(files, own) as server:
        assert "certificate" in await first(f"{server.url}/elsewhere/{name}")
        assert await first(f"{server.url}/elsewhere/{name}", ca_file="own.pem") == 100


@contextmanager
def rtsp_camera(port, image, secure_port=None):
    """A mediamtx server on loopback, with a thread that publishes `image` to it."""
    off = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    users = (
        f"[{{user: cam, pass: '{SECRET}#', permissions: [{{action: read}}, {{action: publish}}]}}]"
    )
    secure = (
        f"rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{secure_port}\n"
        "rtspServerKey: key.pem\nrtspServerCert: own.pem\n"
    )
    Path("mediamtx.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{off}{secure * bool(secure_port)}"
        f"authInternalUsers: {users}\npaths: {{all_others: }}\n"
    )
    url, stop = f"rtsp://cam:{SECRET}%23@127.0.0.1:{port}/road", threading.Event()
    environment = os.environ | {"MTX_MOQ": "no"}  # a protocol that only newer releases know

    def publish():
        with (
            suppress(av.FFmpegError),
            av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output,
        ):
            stream = output.add_stream("libx264", 25, options={"g": "2", "tune": "zerolatency"})
            stream.codec_context.width, stream.codec_context.height = image.size
            for number in range(3000):
                frame = av.VideoFrame.from_image(image)
                frame.pts, frame.time_base = number, Fraction(1, 25)
                output.mux(stream.encode(frame))
                if stop.wait(0.04):
                    return

    with (
        Path("mediamtx.log").open("w") as log,
        background(["mediamtx", "mediamtx.yml"], stdout=log, env=environment),
    ):
        wait_for(lambda: "[RTSP]" in Path("mediamtx.log").read_text(), 30)
        threading.Thread(target=publish, daemon=True).start()
        wait_for(lambda: "publishing" in Path("mediamtx.log").read_text(), 30)
        yield f"rtsp://cam:{SECRET}#@127.0.0.1:{port}/road"
        stop.set()


needs_mediamtx = pytest.mark.skipif(not shutil.which("mediamtx"), reason=".ci/run installs it")


@needs_mediamtx
@asynchronous
async def test_an_rtsp_server_dies_and_returns_with_another_size():
    port, earlier = free_port(), set(stream_threads())
    async with following(f"RTSP://cam:{SECRET}#@127.0.0.1:{port}/road", every=0.05) as feed:
        with rtsp_camera(port, picture(100, (96, 64))):
            assert level_of(await next_of(Picture, feed)) == 100
        await next_of(Trouble, feed)
        assert await anext(feed) == Trouble("connection refused")
        with rtsp_camera(port, picture(150, (160, 96))):
            assert (await next_of(Picture, feed)).load().size == (160, 96)
            await feed.aclose()
            await until(lambda: set(stream_threads()) <= earlier)


@needs_mediamtx
@asynchronous
async def test_rtsp_names_its_faults_and_trusts_a_ca_file():
    port, secure_port, own = free_port(), free_port(), trustme.CA().issue_cert("camera.test")
    own.cert_chain_pems[0].write_to_path("own.pem")
    own.private_key_pem.write_to_path("key.pem")
    with rtsp_camera(port, picture(100), secure_port) as url:
        secure = url.replace("rtsp:", "rtsps:").replace(str(port), str(secure_port))
        found = await asyncio.gather(
            first(url.replace(SECRET, "wrong")),
            first(url.replace("road", "other")),
            first(secure),
            first(secure, ca_file="own.pem"),
        )
    assert found[0] == "it refuses the user or the password" and "404" in found[1]
    assert "ca_file" in found[2] and found[3] == 100


@asynchronous
async def test_a_silent_rtsp_server_is_given_up(monkeypatch):
    monkeypatch.setattr(failures, "TIMEOUT", 0.2)
    async with serving(lambda _: asyncio.sleep(60)) as server:
        assert await first(server.url.replace("http", "rtsp")) == "no answer within 0.2 s"


@pytest.mark.parametrize(
    ("codec", "options", "every"),
    [
        ("libx264", {"g": "2"}, 0.1),
        ("libx264", {"g": "8"}, 0.1),
        ("libx264", {"g": "2", "x264-params": "intra-refresh=1"}, 0.01),
        ("libx265", {"g": "2", "x265-params": "log-level=none:pools=none"}, 0.1),
        ("mpeg2video", {"g": "2"}, 0.1),
    ],
)
@asynchronous
async def test_a_stream_follows_its_scene_by_key_frames_or_by_all(codec, options, every):
    with av.open("clip.ts", "w") as output:
        stream = output.add_stream(codec, 25, options=options)
        stream.codec_context.width, stream.codec_context.height = picture().size
        for level in [50] * 5 + [150] * 11:
            output.mux(stream.encode(av.VideoFrame.from_image(picture(level))))
        output.mux(stream.encode(None))
    Path("a.m3u8").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nclip.ts\n#EXT-X-ENDLIST\n"
    )
    async with serving(files) as server, following(f"{server.url}/live", every=every) as feed:
        seen = set()
        while seen != {50, 150}:
            seen.add(level_of(await next_of(Picture, feed)))
