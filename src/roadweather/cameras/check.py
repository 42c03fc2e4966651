"""Trying each camera once, to say what is wrong with it."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from dataclasses import dataclass

from roadweather.cameras.camera import DAY, Camera
from roadweather.cameras.sources.opening import Sources
from roadweather.cameras.sources.readings import Picture, Trouble
from roadweather.cameras.watch import cropped
from roadweather.inference.predictor import Predictor, predict_together
from roadweather.media.parallel import usable_cores
from roadweather.schema.errors import InputError, explain

_STREAMS_AT_ONCE = 32  # of those that FFmpeg opens itself, each in a thread


@dataclass(frozen=True)
class Finding:
    camera: str | None
    """None for a row of a list that makes no camera."""
    kind: str | None
    problem: str | None


async def check_cameras(
    cameras: Sequence[Camera], predictors: Sequence[Predictor]
) -> list[Finding]:
    """In the order of `cameras`. They are tried side by side."""
    loop, streams = asyncio.get_running_loop(), asyncio.Semaphore(_STREAMS_AT_ONCE)

    async def check(camera: Camera) -> Finding:
        if camera.kind == "video":  # its key frames show whether it is whole
            camera = camera.model_copy(update={"every": DAY})
        problem, is_usable = "it gives no picture", False
        async with aclosing(sources.follow(camera)) as feed:
            try:
                async for reading in feed:
                    if isinstance(reading, Trouble):
                        return Finding(camera.name, feed.kind, reading.reason)
                    if isinstance(reading, Picture) and not is_usable:
                        fault = await loop.run_in_executor(
                            pool, _fault, camera, reading, predictors
                        )
                        problem, is_usable = fault or problem, not fault
                    if camera.is_live or (is_usable and camera.kind == "folder"):
                        break
            except (InputError, OSError) as error:
                return Finding(camera.name, feed.kind, explain(error))
        return Finding(camera.name, feed.kind, None if is_usable else problem)

    async def in_turn(camera: Camera) -> Finding:
        if camera.kind != "url" or camera.source.get_secret_value().lower().startswith("http"):
            return await check(camera)
        async with streams:
            return await check(camera)

    with ThreadPoolExecutor(usable_cores()) as pool:
        async with Sources(is_patient=False) as sources:
            return await asyncio.gather(*map(in_turn, cameras))


def _fault(camera: Camera, picture: Picture, predictors: Sequence[Predictor]) -> str | None:
    try:
        image = cropped(picture.load(), camera)
    except InputError as error:
        return str(error)
    predictions = predict_together(predictors, image).values()
    return next((each.error for each in predictions if each.error), None)
