"""When to look at a live camera next."""

import asyncio
import math
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from statistics import median_low

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources.failures import Failure, LoginFailure

# With these two, a camera is asked about three times for each of its pictures.
_SOONER, _LATER = 0.6, 1.3
_LONGEST_INTERVAL = 60.0
_FLEET_RATE, _HIGHEST_FLOOR = 125, 40.0
_START_RATE, _GOLDEN_RATIO = 25, (math.sqrt(5) - 1) / 2
_HURRIED = 2.0
_FIRST_RETRY, _LAST_RETRY = 0.5, 15.0
_FIRST_LOGIN_RETRY, _LAST_LOGIN_RETRY = 180.0, 1800.0
_GRACE, _LONGEST_GRACE = 5.0, 60.0


@dataclass
class Crowd:
    """The live cameras of one process."""

    size: int = 0
    starting: int = 0
    joined: int = 0

    @property
    def floor(self) -> float:
        """The shortest interval at which all of them can be asked."""
        return min(self.size / _FLEET_RATE, _HIGHEST_FLOOR)


class Rhythm:
    """Keeps to a camera's `every`, or else learns how often its picture renews."""

    def __init__(self, camera: Camera, crowd: Crowd) -> None:
        self._every, self._is_set = camera.every, "every" in camera.model_fields_set
        self._crowd, self._learns = crowd, camera.kind == "url"
        self._interval, self._due, self._looked = camera.every, 0.0, 0.0
        self._shortest = camera.every
        self._gaps: deque[float] = deque(maxlen=5)
        self._hurried: float | None = None
        self._sleep: asyncio.Timeout | None = None
        self._retry, self._failing_since, self._has_answered = 0.0, math.inf, False

    @property
    def pace(self) -> float:
        return max(self._shortest, median_low(self._gaps)) if self._gaps else self._shortest

    def note_gap(self, seconds: float) -> None:
        """The time between two new pictures."""
        self._gaps.append(seconds)

    async def start(self) -> None:
        """Wait for this camera's share of the first round. A few cameras start at once."""
        crowd = self._crowd
        crowd.starting += 1
        crowd.joined += 1
        phase = crowd.joined * _GOLDEN_RATIO % 1  # neighbours in a list lie far apart
        try:
            await asyncio.sleep(0.01)  # those that start together are counted meanwhile
            period = self._every if self._is_set else 1.5 * crowd.floor
            window = min((crowd.starting - 1) / _START_RATE, period)
            self._due = time.monotonic() + phase * window
            await self.wait()
        finally:
            crowd.starting -= 1

    async def wait(self) -> None:
        if (seconds := self._due - time.monotonic()) > 0:
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout(seconds) as self._sleep:
                        await asyncio.Future()
            finally:
                self._sleep = None

    def answered(self, is_new: bool, is_stream: bool) -> None:
        now = self._looked = time.monotonic()
        self._retry, self._failing_since, self._has_answered = 0.0, math.inf, True
        if is_stream or self._is_set:
            self._interval = self._shortest = self._every
        else:
            learnt = self._interval * (_SOONER if is_new else _LATER) if self._learns else 0
            self._shortest = max(self._every, self._crowd.floor)
            self._interval = max(self._shortest, min(learnt, _LONGEST_INTERVAL))
        self._due += self._interval
        if self._due < now:
            self._due = now + self._interval / 4
        # A hurry lasts until the next new picture, and slows down while none comes.
        self._hurried = 2 * self._hurried if self._hurried and not is_new else None
        if self._hurried and self._hurried < self._interval:
            self._due = min(self._due, now + self._hurried)
        else:
            self._hurried = None

    def hurry(self) -> None:
        if self._hurried or self._retry or not self._has_answered:
            return
        self._hurried = max(_HURRIED, self._crowd.floor)
        self._due = min(self._due, self._looked + self._hurried)
        if self._sleep and not self._sleep.expired():
            left = self._due - time.monotonic()
            self._sleep.reschedule(asyncio.get_running_loop().time() + left)

    def failed(self, failure: Failure) -> bool:
        """Plan the next try. True if that would come too late to keep the camera's signal."""
        now = time.monotonic()
        if isinstance(failure, LoginFailure):
            first, last = _FIRST_LOGIN_RETRY, _LAST_LOGIN_RETRY
        else:
            floor = min(self._crowd.floor, self._interval if self._is_set else math.inf)
            first = max(_FIRST_RETRY, self._interval / 8, floor)
            last = max(_LAST_RETRY if self._learns else 0, self._interval, first)
        self._retry = min(max(2 * self._retry, first), last)
        self._due = now + max(self._retry, failure.rest)
        self._failing_since = min(self._failing_since, now - failure.lasted)
        grace = max(min(_GRACE + 3 * self._interval, _LONGEST_GRACE), failure.grace)
        return self._due > self._failing_since + (grace if self._has_answered else _GRACE)
