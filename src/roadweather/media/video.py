"""Frames of video files and streams, sampled at a set rate."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image

from roadweather.media.images import MAX_PIXELS
from roadweather.schema.errors import InputError

TIMEOUT = 10.0
_MAX_LAG = 3.0
_DECODED_SIDE = 512  # twice a model's frame, which leaves the final filtering to the one loader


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


def open_stream(url: str) -> InputContainer:
    options = {"rtsp_transport": "tcp", "analyzeduration": "1000000"}
    return av.open(url, options=options, timeout=TIMEOUT)


def timed_frames(
    container: InputContainer, every: float = 0, live: bool = False
) -> Iterator[tuple[float, av.VideoFrame]]:
    """(seconds from the start, frame) for one frame each `every` seconds, or for all."""
    stream = container.streams.video[0]
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    step = 1 / float(stream.guessed_rate or 25)
    start, due = None, 0.0
    for arrival, packet in _needed_packets(container, step, every, live):
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # a lost packet spoils a few frames, not the stream
            continue
        for frame in frames:
            shown = arrival if frame.time is None else frame.time
            start = shown if start is None else start
            elapsed = shown - start
            if elapsed < due - 3 * max(every, 1):  # the camera's clock was set back
                due = elapsed
            # A key frame may come early, since the frames after it may never be decoded.
            if elapsed >= due - (every if frame.key_frame else step) / 2 or not every:
                due = max(due + every, elapsed + step)
                yield elapsed, frame


def _needed_packets(
    container: InputContainer, step: float, every: float, live: bool
) -> Iterator[tuple[float, av.Packet]]:
    """Leaves out what follows a key frame if the next comes within `every`, or the stream lags."""
    held: list[tuple[float, av.Packet]] = []
    now, last_key, least_delay, lagging = 0.0, -math.inf, math.inf, False
    for packet in container.demux(container.streams.video[0]):
        stamp = packet.pts if packet.dts is None else packet.dts
        now = now + step if stamp is None else float(stamp * packet.time_base)
        if packet.is_keyframe:
            delay = time.monotonic() - now
            if abs(now - last_key) > 60:  # the first key frame, or a jump of the camera's clock
                least_delay = delay
            least_delay = min(least_delay, delay) + 0.01  # creeps up, as two clocks drift apart
            lagging, last_key = live and delay - least_delay > _MAX_LAG, now
            held.clear()
            yield now, packet
        elif not lagging:
            held.append((now, packet))
            if (
                not packet.size or not 0 <= now + step - last_key <= 1.05 * every
            ):  # no size: the end
                yield from held
                held.clear()


def to_image(frame: av.VideoFrame, full_size: bool = False) -> Image.Image:
    """Upright RGB. Unless `full_size`, scaled down on the way, which costs less."""
    scale = 1 if full_size else min(1, _DECODED_SIDE / min(frame.width, frame.height))
    width, height = (max(1, round(side * scale)) for side in (frame.width, frame.height))
    image = Image.fromarray(
        frame.reformat(width, height, "rgb24", interpolation="AREA").to_ndarray()
    )
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image
