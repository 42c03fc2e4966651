"""MJPEG over HTTP. It needs no thread, and only the frames that are judged are decoded."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from functools import partial
from itertools import pairwise

import aiohttp

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources import failures, jpeg
from roadweather.cameras.sources.failures import Failure, as_failure
from roadweather.cameras.sources.newest import Newest
from roadweather.cameras.sources.readings import Picture
from roadweather.cameras.sources.rhythm import Rhythm
from roadweather.cameras.sources.stills import MAX_BYTES, TOO_LARGE, decode


class Splitter:
    """Finds frames by their own markers, since cameras get boundaries and lengths wrong."""

    def __init__(self) -> None:
        self._data, self._searched = bytearray(), 0

    def frames(self, chunk: bytes) -> Iterator[bytes]:
        data = self._data
        data += chunk
        while (start := data.find(jpeg.START)) >= 0:
            del data[:start]
            if (end := jpeg.end_of(data, self._searched)) is None:
                self._searched = len(data)
                if len(data) > MAX_BYTES:
                    raise Failure(TOO_LARGE)
                return
            # A frame that was cut short runs into the next one.
            restart = data.find(jpeg.START, jpeg.scan_start(data), end)
            if restart < 0:
                yield bytes(data[:end])
            del data[: end if restart < 0 else restart]
            self._searched = 0
        del data[: -len(jpeg.START)]


async def follow_mjpeg(
    camera: Camera, response: aiohttp.ClientResponse, start: bytes, rhythm: Rhythm
) -> AsyncGenerator[Picture]:
    newest = Newest()
    reader = asyncio.create_task(_read(camera, response, start, newest))
    try:
        async with aclosing(newest.pictures(rhythm)) as pictures:
            async for picture in pictures:
                yield picture
    finally:
        reader.cancel()


async def _read(
    camera: Camera, response: aiohttp.ClientResponse, chunk: bytes, newest: Newest
) -> None:
    splitter, arrivals, patience = Splitter(), deque[float](maxlen=4), failures.TIMEOUT
    try:
        async with asyncio.timeout(patience) as deadline:
            while chunk:
                for frame in splitter.frames(chunk):
                    newest.put(partial(decode, camera, frame))
                    arrivals.append(time.monotonic())
                    patience = _patience(arrivals)
                    deadline.reschedule(asyncio.get_running_loop().time() + patience)
                chunk = await response.content.readany()
        newest.end(Failure("the stream ended"))
    except TimeoutError:
        # After a single frame, the camera may only be slow. The next connection will tell.
        lasted = 0 if len(arrivals) == 1 else patience
        newest.end(Failure(f"no frame within {patience:.0f} s", lasted))
    except Exception as error:
        newest.end(as_failure(error))


def _patience(arrivals: deque[float]) -> float:
    if len(arrivals) < 2:
        return 3 * failures.TIMEOUT
    return max(failures.TIMEOUT, 3 * max(b - a for a, b in pairwise(arrivals)))
