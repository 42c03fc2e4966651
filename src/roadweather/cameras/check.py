"""Trying each camera once, to say what is wrong with it."""

import asyncio
import math
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import aclosing, suppress
from dataclasses import dataclass

from roadweather.cameras.camera import Camera
from roadweather.cameras.channels import Models
from roadweather.cameras.judge import Judge
from roadweather.cameras.sources.feed import Feed
from roadweather.cameras.sources.opening import Sources
from roadweather.cameras.sources.readings import Picture, Trouble
from roadweather.media.parallel import usable_cores
from roadweather.schema.errors import InputError, explain
from roadweather.schema.status import CameraStatus, FleetStatus, HeadStatus

_VIDEO_EVERY = 10.0  # seconds, at which most files are decoded by their key frames alone
_AT_ONCE = 128  # any of them may turn out to be a stream, with a thread and a decoder


@dataclass(frozen=True)
class Finding:
    camera: str | None
    """None for a row of a list that makes no camera, or an alert rule."""
    kind: str | None
    problem: str | None


async def check_cameras(cameras: Sequence[Camera], models: Models) -> list[Finding]:
    """In the order of `cameras`. They are tried side by side."""
    places = asyncio.Semaphore(_AT_ONCE)

    async def check(camera: Camera) -> Finding:
        if camera.kind == "video":  # read to its end, to see whether it is whole
            camera = camera.model_copy(update={"every": _VIDEO_EVERY})
        async with places, aclosing(sources.follow(camera)) as feed:
            try:
                judge = Judge(camera, models.channels(camera))
                problem = await _problem(feed, judge, workers)
            except (InputError, OSError) as error:
                problem = explain(error)
        return Finding(camera.name, feed.kind, problem)

    with ThreadPoolExecutor(usable_cores()) as workers:
        async with Sources(is_patient=False) as sources:
            return await asyncio.gather(*map(check, cameras))


def fleet_of(cameras: Sequence[Camera], models: Models) -> FleetStatus:
    """The cameras and heads that alert rules can name."""
    fleet = FleetStatus()
    for camera in cameras:
        with suppress(InputError, OSError):  # the camera's own finding tells
            heads = {each.name: HeadStatus(each.head) for each in models.channels(camera)}
            fleet.cameras[camera.name] = CameraStatus(camera.name, heads, camera.group)
    return fleet


async def _problem(feed: Feed, judge: Judge, workers: Executor) -> str | None:
    """A live camera is judged by its first picture. A recording needs a usable one somewhere."""
    loop, camera = asyncio.get_running_loop(), feed.camera
    problem: str | None = "it gives no picture"
    async for reading in feed:
        if isinstance(reading, Trouble):
            return reading.reason
        if isinstance(reading, Picture) and problem:
            problem = (await loop.run_in_executor(workers, judge, reading, 0, math.inf)).reason
        if camera.is_live or (camera.kind == "folder" and not problem):
            break
    return problem
