"""Frames of video files and streams, sampled at a set rate."""

import math
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream
from PIL import Image

from roadweather.media.images import MAX_PIXELS
from roadweather.schema.errors import InputError

type TimedPacket = tuple[float, av.Packet]
type TimedFrame = tuple[float, av.VideoFrame]

_MAX_LAG = 3.0
_DECODED_SIDE = 512  # twice a model's frame, which leaves the final filtering to the one loader
_END_SLACK = 1.0  # seconds by which a whole file may fall short of its stated length


@contextmanager
def open_file(path: Path) -> Iterator[InputContainer]:
    try:
        # A playlist that poses as a video must not reach the network.
        with av.open(f"file:{path}", options={"protocol_whitelist": "file"}) as container:
            if not container.streams.video:
                raise InputError(f"{path} has no video")
            container.streams.video[0].codec_context.thread_type = "AUTO"
            yield container
    except av.FFmpegError as error:
        raise InputError(f"{path} is not a readable video: {error.strerror}") from None


def timed_frames(container: InputContainer, every: float = 0) -> Iterator[TimedFrame]:
    """(seconds from the start, frame) for one frame each `every` seconds, or for all."""
    stream = container.streams.video[0]
    step, packets = frame_seconds(stream), timed_packets(stream, container.demux(stream))
    return _sampled(decoded_frames(stream, needed_packets(packets, step, every)), every, step)


def file_frames(path: Path, every: float) -> Generator[TimedFrame]:
    """As `timed_frames`. If the file breaks off, an InputError follows its last frame."""
    reached, is_cut = None, False

    def read(packets: Iterable[av.Packet]) -> Iterator[av.Packet]:
        """Without a last packet that is cut short, whose error would cost frames before it."""
        nonlocal is_cut
        corrupt: list[av.Packet] = []
        try:
            for packet in packets:
                if packet.size:
                    yield from corrupt
                    corrupt = [packet] if packet.is_corrupt else []
                if not packet.is_corrupt:
                    yield packet
            is_cut = bool(corrupt)
        except av.FFmpegError:
            is_cut = True
            yield av.Packet()  # flushes the decoder

    def noted(frames: Iterable[TimedFrame]) -> Iterator[TimedFrame]:
        nonlocal reached
        for seconds, frame in frames:
            reached = seconds + max(step, float((frame.duration or 0) * (stream.time_base or 0)))
            yield seconds, frame

    with open_file(path) as container:
        stream = container.streams.video[0]
        step, packets = frame_seconds(stream), timed_packets(stream, read(container.demux(stream)))
        frames = decoded_frames(stream, needed_packets(packets, step, every))
        yield from _sampled(noted(frames), every, step)
        if reached is None:
            raise InputError(f"{path} has no readable frame")
        length = _stated_length(container) or 0
        is_short = reached < length - max(_END_SLACK, 3 * step)
        if is_short and (stream.duration or _last_packet_time(path) < length - _END_SLACK):
            raise InputError(f"{path} breaks off at {reached:.1f} s of {length:.1f} s")
        if is_cut:
            raise InputError(f"{path} breaks off at {reached:.1f} s")


def timed_packets(stream: VideoStream, packets: Iterable[av.Packet]) -> Iterator[TimedPacket]:
    now, step = 0.0, frame_seconds(stream)
    for packet in packets:
        stamp = packet.pts if packet.dts is None else packet.dts
        now = now + step if stamp is None else float(stamp * packet.time_base)
        yield now, packet


def decoded_frames(stream: VideoStream, packets: Iterable[TimedPacket]) -> Iterator[TimedFrame]:
    decoder, start = stream.codec_context, None
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    for arrival, packet in packets:
        try:
            frames = packet.decode() if packet.size else decoder.decode(None)
        except av.InvalidDataError:  # a lost packet spoils a few frames, not the stream
            continue
        for frame in frames:
            shown = arrival if frame.pts is None else float(frame.pts * (stream.time_base or 0))
            start = shown if start is None else start
            yield shown - start, frame


def lone_frame(codec: str, extradata: bytes | None, key_frame: bytes) -> av.VideoFrame:
    """A key frame from a decoder of its own, which takes no memory before or after."""
    decoder = av.CodecContext.create(codec, "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.extradata, decoder.thread_count = extradata, 1
    decoder.options = {"max_pixels": str(MAX_PIXELS)}
    with suppress(av.FFmpegError):
        if frames := decoder.decode(av.Packet(key_frame)) or decoder.decode(None):
            return frames[0]
    raise InputError("damaged video frame")


def to_image(frame: av.VideoFrame, full_size: bool = False) -> Image.Image:
    """Upright RGB. Unless `full_size`, scaled down on the way, which costs less."""
    scale = 1 if full_size else min(1, _DECODED_SIDE / min(frame.width, frame.height))
    width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
    scaled = frame.reformat(width, height, "rgb24", interpolation="AREA", threads=1)
    image = Image.fromarray(scaled.to_ndarray())
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image


def frame_seconds(stream: VideoStream) -> float:
    return 1 / float(stream.guessed_rate or 25)


def _sampled(frames: Iterable[TimedFrame], every: float, step: float) -> Iterator[TimedFrame]:
    due = 0.0
    for elapsed, frame in frames:
        if elapsed < due - 3 * max(every, 1):  # the camera's clock was set back
            due = elapsed
        # A key frame may come early, since the frames after it may never be decoded.
        if elapsed >= due - (every if frame.key_frame else step) / 2 or not every:
            due = max(due + every, elapsed + step)
            yield elapsed, frame


def needed_packets(
    packets: Iterable[TimedPacket], step: float, every: float, may_lag: bool = False
) -> Iterator[TimedPacket]:
    """Leaves out what follows a key frame if the next comes within `every`, or the stream lags."""
    held: list[TimedPacket] = []
    last_key, least_delay, last_delay, lagging = -math.inf, math.inf, math.inf, False
    for now, packet in packets:
        if packet.is_keyframe:
            delay = time.monotonic() - now
            # Where skipping gains nothing, the camera's clock is slow and the decoder is not.
            if abs(now - last_key) > 60 or (lagging and delay >= last_delay):
                least_delay = delay
            least_delay = min(least_delay, delay) + 0.01  # creeps up, as two clocks drift apart
            lagging, last_key, last_delay = may_lag and delay - least_delay > _MAX_LAG, now, delay
            held.clear()
            yield now, packet
        elif not lagging:
            held.append((now, packet))
            is_end = not packet.size
            if is_end or not 0 <= now + step - last_key <= 1.05 * every:
                yield from held
                held.clear()


def _stated_length(container: InputContainer) -> float | None:
    """In seconds, if the file's header gives it. Other lengths are guesses."""
    stream = container.streams.video[0]
    if container.format.name == "avi":  # FFmpeg scales its duration to the bytes that are left
        return stream.frames * float(stream.time_base or 0)
    if container.duration_estimation_method != "stream":
        return None
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return container.duration and container.duration / av.time_base


def _last_packet_time(path: Path) -> float:
    """Of any stream: sound may go on after the last frame, and a clip's clock may start late."""
    with open_file(path) as container:
        ends = (
            float((packet.pts + (packet.duration or 0)) * packet.time_base)
            for packet in container.demux()
            if packet.pts is not None
        )
        return max(ends, default=0.0)
