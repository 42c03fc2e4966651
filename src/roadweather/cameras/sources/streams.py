"""Video streams, which FFmpeg reads in a thread for each."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import aclosing
from functools import partial
from itertools import dropwhile
from typing import Protocol
from urllib.parse import quote, urlsplit

import av
from av.container import InputContainer
from av.stream import Discard
from av.video.stream import VideoStream

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources import failures
from roadweather.cameras.sources.failures import Failure, as_failure, refused_login
from roadweather.cameras.sources.newest import Newest
from roadweather.cameras.sources.process import return_memory
from roadweather.cameras.sources.readings import Picture
from roadweather.cameras.sources.rhythm import Rhythm
from roadweather.cameras.sources.trust import ffmpeg_options
from roadweather.media.video import (
    TimedPacket,
    decoded_frames,
    frame_seconds,
    lone_frame,
    needed_packets,
    timed_packets,
    to_image,
)
from roadweather.schema.errors import InputError

PROBING = {"analyzeduration": "1000000", "fpsprobesize": "0"}
_TLS_PORTS = {"https": 443, "rtsps": 322, "rtmps": 443}
_LONE_CODECS = ("h264", "hevc", "mjpeg")
_TRIED_KEY_FRAMES = 2  # a stream's first one may be the only whole one
_NO_PICTURE_FOR = 60.0
_CATCH_UP = 1.02  # plays a little fast, so that a stall does not leave a delay for ever


class Opener(Protocol):
    def open(self, stop: threading.Event) -> InputContainer: ...

    def explain(self, error: Exception, silence: float) -> Failure:
        """Why the stream ended, `silence` seconds after its last packet."""


class Direct:
    """RTSP and whatever else FFmpeg fetches by itself."""

    def __init__(self, url: str, options: dict[str, str], has_login: bool) -> None:
        self._url, self._options, self._has_login = url, options, has_login

    @classmethod
    async def to(cls, camera: Camera, url: str, user: str | None, password: str | None) -> Direct:
        scheme, _, rest = url.partition("://")
        scheme = scheme.lower()
        options = dict(PROBING)
        if scheme.startswith("rtsp"):
            options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
        elif scheme.startswith("http"):
            options["protocol_whitelist"] = "http,https,httpproxy,tcp,tls"
        if scheme in _TLS_PORTS:
            parts = urlsplit(url)
            port = parts.port or _TLS_PORTS[scheme]
            options |= await ffmpeg_options(parts.hostname or "", port, camera.ca_file)
        login = "" if user is None else f"{quote(user, safe='')}:{quote(password or '', safe='')}@"
        return cls(f"{scheme}://{login}{rest}", options, bool(login))

    def open(self, stop: threading.Event) -> InputContainer:
        return av.open(self._url, container_options=self._options, timeout=failures.TIMEOUT)

    def explain(self, error: Exception, silence: float) -> Failure:
        is_forbidden = isinstance(error, av.HTTPForbiddenError) and self._has_login
        if is_forbidden or isinstance(error, av.HTTPUnauthorizedError):
            return refused_login(self._has_login)
        if silence >= failures.TIMEOUT and not isinstance(error, Failure):
            return as_failure(TimeoutError())
        return as_failure(error)


async def follow_stream(camera: Camera, opener: Opener, rhythm: Rhythm) -> AsyncGenerator[Picture]:
    reader = _Reader(camera, opener)
    reader.start()
    try:
        async with aclosing(reader.newest.pictures(rhythm)) as pictures:
            async for picture in pictures:
                yield picture
    finally:
        reader.stop.set()
        # It notices at its next packet. One that gets none ends by its timeout.
        for _ in range(25):
            if reader.is_alive():
                await asyncio.sleep(0.02)


class _Reader(threading.Thread):
    def __init__(self, camera: Camera, opener: Opener) -> None:
        super().__init__(name="stream", daemon=True)
        self._camera, self._opener = camera, opener
        self.newest, self.stop = Newest(), threading.Event()
        self._last_packet = self._last_frame = time.monotonic()

    def run(self) -> None:
        try:
            with self._opener.open(self.stop) as container:
                return_memory()  # probing has decoded frames
                self._decode(container)
            raise EOFError
        except Exception as error:
            self.newest.end(self._opener.explain(error, time.monotonic() - self._last_packet))

    def _decode(self, container: InputContainer) -> None:
        if not container.streams.video:
            raise Failure("the stream has no video")
        stream, camera = container.streams.video[0], self._camera
        for other in container.streams:
            other.discard = Discard.default if other is stream else Discard.all
        if not stream.codec_context:
            raise Failure("the stream's video format is unknown")
        stream.codec_context.thread_count = 1  # each more would keep frames of its own
        packets = timed_packets(stream, self._packets(container))
        # Segments and clips come in bursts, which are played at their own speed.
        is_played = container.format.name == "hls" or bool(container.duration)
        if is_played:
            packets = self._played(packets)
        elif container.format.flags & av.format.Flags.no_timestamps.value:
            packets = ((time.monotonic(), packet) for _, packet in packets)
        # What comes before the first key frame cannot be decoded. Some streams mark none.
        end = time.monotonic() + _NO_PICTURE_FOR / 2
        packets = dropwhile(
            lambda each: not each[1].is_keyframe and time.monotonic() < end, packets
        )
        packets = needed_packets(packets, frame_seconds(stream), camera.every, not is_played)
        # An MP4 may be turned, which only its own decoder learns.
        if stream.codec_context.name in _LONE_CODECS and "mp4" not in container.format.name:
            packets = self._without_lone_frames(stream, packets)
        for _, frame in decoded_frames(stream, packets):
            self._show(frame)

    def _show(self, frame: av.VideoFrame | Callable[[], av.VideoFrame]) -> None:
        self._last_frame, full_size = time.monotonic(), self._camera.crop is not None
        self.newest.put(lambda: to_image(frame() if callable(frame) else frame, full_size))

    def _without_lone_frames(
        self, stream: VideoStream, packets: Iterator[TimedPacket]
    ) -> Iterator[TimedPacket]:
        """While key frames are all that is needed, each is decoded only if it comes to be judged.

        The stream's own decoder, with the 7 MB that it keeps for 720p, is then never opened.
        """
        decoder, unsent, is_lone, untried = stream.codec_context, None, True, _TRIED_KEY_FRAMES
        for timed in packets:
            if not (packet := timed[1]).is_keyframe:
                if unsent and packet.size:
                    if decoder.is_open:
                        decoder.flush_buffers()
                    yield unsent
                unsent, is_lone = None, False
                yield timed
            elif not is_lone:
                is_lone = True
                yield timed
            else:
                frame = partial(lone_frame, decoder.name, decoder.extradata, bytes(packet))
                try:
                    self._show(frame() if untried else frame)
                except InputError:  # it refreshes its picture bit by bit
                    yield timed
                    yield from packets
                    return
                unsent, untried = timed, max(0, untried - 1)

    def _packets(self, container: InputContainer) -> Iterator[av.Packet]:
        index = container.streams.video[0].index
        for packet in container.demux():
            if self.stop.is_set():
                raise EOFError
            if (
                waited := time.monotonic() - self._last_frame
            ) > _NO_PICTURE_FOR + self._camera.every:
                raise Failure("the stream has no readable frames", waited)
            if packet.size:
                self._last_packet = time.monotonic()
            if packet.stream_index == index:
                yield packet

    def _played(self, packets: Iterable[TimedPacket]) -> Iterator[TimedPacket]:
        due, previous = time.monotonic(), None
        for now, packet in packets:
            step = 0.0 if previous is None else now - previous
            step = step / _CATCH_UP if 0 <= step <= failures.TIMEOUT else 0  # else its clock jumped
            due, previous = max(due + step, time.monotonic() - 0.5), now
            if (early := due - time.monotonic()) > 0.05:
                self.stop.wait(early)
            yield now, packet
