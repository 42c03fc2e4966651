"""Frames of video files and streams, sampled at a set rate."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from PIL import Image

from roadweather.core.errors import InputError
from roadweather.core.images import MAX_PIXELS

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
    """(seconds from the start, frame) for one frame each `every` seconds, or for all.

    Only key frames are decoded while they come often enough, or while a live stream lags.
    """
    stream = container.streams.video[0]
    stream.codec_context.options = {"max_pixels": str(MAX_PIXELS)}
    step = 1 / float(stream.guessed_rate or 25)
    start, last_key, ahead = None, None, math.inf
    due, now, keys_only = 0.0, 0.0, False
    for packet in container.demux(stream):
        stamp = packet.dts if packet.dts is not None else packet.pts
        now = float(stamp * packet.time_base) if stamp is not None else now + step
        if packet.is_keyframe:
            ahead = min(ahead, time.monotonic() - now)
            lagging = live and time.monotonic() - now - ahead > _MAX_LAG
            keys_only = lagging or (last_key is not None and now - last_key <= every * 1.05)
            last_key = now
        elif keys_only and packet.size:
            continue
        try:
            frames = packet.decode()
        except av.InvalidDataError:  # a lost packet spoils a few frames, not the stream
            continue
        for frame in frames:
            shown = frame.time if frame.time is not None else now
            start = shown if start is None else start
            elapsed = shown - start
            if elapsed < due - 3 * max(every, 1):  # the camera's clock was set back
                due = elapsed
            if elapsed >= due - max(step / 2, every / 2 * keys_only) or not every:
                due = max(due + every, elapsed + every / 2)
                yield elapsed, frame


def to_image(frame: av.VideoFrame, full_size: bool = False) -> Image.Image:
    """Upright RGB. Unless `full_size`, scaled down on the way, which costs less."""
    scale = 1 if full_size else min(1, _DECODED_SIDE / min(frame.width, frame.height))
    size = {"width": round(frame.width * scale), "height": round(frame.height * scale)}
    image = Image.fromarray(frame.to_ndarray(format="rgb24", interpolation="AREA", **size))
    return image.rotate(frame.rotation, expand=True) if frame.rotation else image
