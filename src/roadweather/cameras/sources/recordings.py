"""What has an end: a video file, or a folder of pictures that is replayed by their own times."""

import threading
from collections.abc import AsyncGenerator
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median

from roadweather.cameras.sources.feed import Feed
from roadweather.cameras.sources.readings import Picture, Reading
from roadweather.cameras.sources.stills import decode
from roadweather.media.finding import find_images
from roadweather.media.times import picture_time
from roadweather.media.video import TimedFrame, file_frames, to_image
from roadweather.schema.errors import InputError, explain

_EARLY = 0.9  # a camera's pictures come a little before or after their time


class VideoFeed(Feed):
    async def _read(self) -> AsyncGenerator[Reading]:
        camera, busy = self.camera, threading.Lock()
        frames = file_frames(Path(camera.source.get_secret_value()), camera.every)

        def step() -> TimedFrame | None:
            with busy:
                return next(frames, None)

        def close() -> None:
            with busy:  # a step goes on after its caller was cancelled
                frames.close()

        async with self._commons.open_videos:
            try:
                while timed := await self._commons.run(step):
                    load = partial(to_image, timed[1], full_size=camera.crop is not None)
                    yield Picture(load, timed[0], is_video=True)
            finally:
                with suppress(RuntimeError):  # the pool has closed
                    self._commons.run(close)


class ReplayFeed(Feed):
    _usual_gap = 0.0

    @property
    def pace(self) -> float:
        return self._usual_gap or self.camera.every

    async def _read(self) -> AsyncGenerator[Reading]:
        camera = self.camera
        every = camera.every if "every" in camera.model_fields_set else 0
        dated = await self._commons.run(_dated, Path(camera.source.get_secret_value()), every)
        gaps = [(later[0] - earlier[0]).total_seconds() for earlier, later in pairwise(dated)]
        self._usual_gap = median(gaps) if gaps else 0
        for moment, path in dated:
            yield Picture(partial(decode, camera, path), moment)


def _dated(folder: Path, every: float) -> list[tuple[datetime, Path]]:
    """The pictures in the order of their times, about `every` seconds apart or more."""
    found, kept = [], list[tuple[datetime, Path]]()
    try:
        for path in find_images(folder):
            with suppress(FileNotFoundError):  # a broken link
                found.append((picture_time(path, folder), path))
    except OSError as error:
        raise InputError(explain(error)) from None
    if not found:
        raise InputError(f"{folder} has no pictures; to wait for some, follow it")
    # Of equal times, 9.jpg comes before 10.jpg.
    for moment, path in sorted(found, key=lambda each: (each[0], len(each[1].name), each[1])):
        if not kept or (moment - kept[-1][0]).total_seconds() >= _EARLY * every:
            kept.append((moment, path))
    return kept
