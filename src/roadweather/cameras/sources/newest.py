"""The newest frame of a stream. It is timed by its arrival, whatever rate the stream claims."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from datetime import UTC, datetime

from PIL import Image

from roadweather.cameras.sources.failures import Failure
from roadweather.cameras.sources.readings import Picture
from roadweather.cameras.sources.rhythm import Rhythm


class Newest:
    """`put` and `end` may be called from any thread."""

    def __init__(self) -> None:
        self._loop, self._arrived = asyncio.get_running_loop(), asyncio.Event()
        self._picture: Picture | None = None
        self._failure: Failure | None = None
        self._is_awaited = False

    def put(self, load: Callable[[], Image.Image]) -> None:
        self._picture = Picture(load, datetime.now(UTC), is_video=True)
        self._wake()

    def end(self, failure: Failure) -> None:
        self._failure = failure
        self._wake()

    async def pictures(self, rhythm: Rhythm) -> AsyncGenerator[Picture]:
        """One each time that it is due, until the stream's failure is raised."""
        while True:
            yield await self._take()
            await rhythm.wait()
            if self._failure:  # what is left may be as old as the wait was long
                self._picture = None

    async def _take(self) -> Picture:
        while True:
            self._arrived.clear()
            self._is_awaited = True
            if picture := self._picture:
                self._picture, self._is_awaited = None, False
                return picture
            if self._failure:
                raise self._failure
            await self._arrived.wait()

    def _wake(self) -> None:
        if self._is_awaited:
            with suppress(RuntimeError):  # the loop has closed
                self._loop.call_soon_threadsafe(self._arrived.set)
