"""One camera's readings, and the loop that keeps trying a live one."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from typing import Literal, Self

from PIL import Image

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources.commons import Commons
from roadweather.cameras.sources.failures import as_failure
from roadweather.cameras.sources.readings import Picture, Reading, Trouble
from roadweather.cameras.sources.rhythm import Rhythm
from roadweather.cameras.sources.stills import Stills

type FeedKind = Literal["snapshot", "stream", "video", "picture", "folder"]


class Feed(ABC):
    """An async iterator of readings. It does nothing between two requests for one, and so holds
    no queue: a slow reader skips the pictures of a live camera. Cancelling a request ends it.
    """

    def __init__(self, camera: Camera, commons: Commons) -> None:
        self.camera, self._commons = camera, commons
        self.kind: FeedKind | None = None if camera.kind == "url" else camera.kind
        self._readings = self._read()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Reading:
        return await anext(self._readings)

    async def aclose(self) -> None:
        await self._readings.aclose()

    @property
    def pace(self) -> float:
        """Seconds between new pictures, as learnt or set."""
        return self.camera.every

    def hurry(self) -> None:  # noqa: B027
        """Look again soon, since a change awaits confirmation."""

    @abstractmethod
    def _read(self) -> AsyncGenerator[Reading]: ...


class LiveFeed(Feed):
    """Never ends. Failures become `Trouble` once they have lasted."""

    def __init__(self, camera: Camera, commons: Commons) -> None:
        super().__init__(camera, commons)
        self._rhythm = Rhythm(camera, commons.crowd)
        self._stills = Stills(camera, commons, self._rhythm)

    @property
    def pace(self) -> float:
        return self._rhythm.pace

    def hurry(self) -> None:
        self._rhythm.hurry()

    @abstractmethod
    def _look(self) -> AsyncGenerator[Reading]:
        """One try: a single reading, or those of a stream until it fails."""

    async def _read(self) -> AsyncGenerator[Reading]:
        is_patient, is_down = self._commons.is_patient, False
        self._commons.crowd.size += 1
        try:
            if is_patient:
                await self._rhythm.start()
            while True:
                await self._rhythm.wait()
                try:
                    async with aclosing(self._look()) as readings:
                        async for reading in readings:
                            is_down = False
                            with _Loan(self._noted(reading)) as lent:
                                del reading
                                yield lent
                    continue
                except Exception as error:  # whatever a camera sends, the next try may go better
                    is_down |= self._rhythm.failed(as_failure(error)) or not is_patient
                    reason = as_failure(error).reason
                if is_down:
                    self._stills.lose()
                    yield Trouble(reason)
        finally:
            self._commons.crowd.size -= 1

    def _noted(self, reading: Reading) -> Reading:
        self._rhythm.answered(isinstance(reading, Picture), self.kind == "stream")
        return reading


class _Loan:
    """Takes a picture's bytes back, or each waiting reader would keep its last one alive."""

    def __init__(self, reading: Reading) -> None:
        self._reading: Reading | None = reading

    def __enter__(self) -> Reading:
        assert self._reading
        if isinstance(self._reading, Picture):
            return replace(self._reading, load=self._load)
        return self._reading

    def __exit__(self, *_: object) -> None:
        self._reading = None

    def _load(self) -> Image.Image:
        if not isinstance(reading := self._reading, Picture):
            raise RuntimeError("the feed has moved on from this picture")
        return reading.load()
