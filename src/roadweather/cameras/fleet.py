"""Following many cameras on one event loop. One that fails is restarted, and the others go on."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Self

from roadweather.cameras.camera import Camera
from roadweather.cameras.channels import Channel, Models
from roadweather.cameras.memory import Memory
from roadweather.cameras.sources.opening import Sources
from roadweather.cameras.watch import CameraWatch
from roadweather.media.parallel import usable_cores
from roadweather.schema.errors import InputError, explain
from roadweather.schema.event import Event
from roadweather.schema.secrets import masked
from roadweather.schema.status import FleetStatus
from roadweather.schema.text import printable

__all__ = ["Fleet", "Lineup", "Memory"]

log = logging.getLogger(__name__)
_FIRST_RESTART, _LAST_RESTART = 1.0, 60.0
_STOP_SECONDS = 5.0
_DESCRIPTION = {"group", "lat", "lon"}


@dataclass
class Lineup:
    """The cameras that can run, each with its channels."""

    cameras: list[tuple[Camera, list[Channel]]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, cameras: Sequence[Camera], models: Models) -> Self:
        """It may open models, so keep it off the loop. InputError if no camera is left."""
        lineup = cls()
        for camera in cameras:
            try:
                lineup.cameras.append((camera, models.channels(camera)))
            except (InputError, OSError) as error:
                lineup.problems.append(f"camera {printable(camera.name)}: {explain(error)}")
        if lineup.problems and not lineup.cameras:
            raise InputError(lineup.problems[0])
        return lineup


class Fleet:
    """An async context manager. `on_change` is called before the events of a new lineup.

    Recordings use `memory` only with `remembers_replays`.
    """

    def __init__(
        self,
        emit: Callable[[Event], None],
        on_change: Callable[[FleetStatus], None] = lambda _: None,
        memory: Memory | None = None,
        remembers_replays: bool = False,
    ) -> None:
        self.status = FleetStatus()
        self.watches: dict[str, CameraWatch] = {}
        self.failures = 0
        """Recordings that could not be read to their end."""
        self.keeps_timelines = False
        self._emit, self._on_change = emit, on_change
        self._memory, self._remembers_replays = memory, remembers_replays
        self._sources = Sources()
        self._workers = ThreadPoolExecutor(usable_cores(), "judge")
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._list_problems: list[str] = []
        self._task_problems: dict[str, str] = {}
        self._has_ended, self._is_changing = asyncio.Event(), False

    async def __aenter__(self) -> Self:
        await self._sources.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stop(list(self._tasks))
        await self._sources.__aexit__(*error)
        self._workers.shutdown(wait=False, cancel_futures=True)

    async def run(self, lineup: Lineup) -> None:
        """Start, stop and restart cameras to match `lineup`. Unchanged ones are not disturbed."""
        wanted = {camera.name: camera for camera, _ in lineup.cameras}
        gone = [
            name
            for name, watch in self.watches.items()
            if name not in wanted or not _runs_alike(watch.camera, wanted[name])
        ]
        self._is_changing = True
        await self._stop(gone)
        self._is_changing = False
        for name in gone:
            del self.watches[name]
            self._note(name, None)
        for camera, channels in lineup.cameras:
            if watch := self.watches.get(camera.name):
                watch.describe(camera)
            else:
                self._start(camera, channels)
        self.status.cameras = {name: self.watches[name].status for name in wanted}
        self._on_change(self.status)
        self._check_end()

    def set_problems(self, problems: Sequence[str]) -> None:
        """Those of the camera list."""
        self._list_problems = list(problems)
        self.status.problems = [*self._list_problems, *self._task_problems.values()]

    async def ended(self) -> None:
        """Wait until only recordings are left, and all have ended."""
        await self._has_ended.wait()

    def _start(self, camera: Camera, channels: list[Channel]) -> None:
        is_kept = camera.is_live or (camera.kind == "folder" and self._remembers_replays)
        watch = CameraWatch(camera, channels, self._emit, self._memory if is_kept else None)
        watch.keeps_timeline = self.keeps_timelines
        self.watches[camera.name] = watch
        work = self._keep_following if camera.is_live else self._play
        self._tasks[camera.name] = asyncio.create_task(work(watch))

    async def _stop(self, names: Sequence[str]) -> None:
        if tasks := [self._tasks.pop(name) for name in names if name in self._tasks]:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=_STOP_SECONDS)

    async def _keep_following(self, watch: CameraWatch) -> None:
        delay, name = _FIRST_RESTART, watch.camera.name
        while True:
            began = time.monotonic()
            try:
                await watch.follow(self._sources.follow(watch.camera), self._workers)
                raise RuntimeError("its feed ended")
            except Exception as error:  # no fault of one camera may stop the others
                reason = f"restarting after {_describe(error)}"
            delay = _FIRST_RESTART if time.monotonic() - began > _LAST_RESTART else delay
            watch.on_recovery = lambda: self._note(name, None)
            self._note(name, reason)
            watch.lose_signal(reason)
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LAST_RESTART)

    async def _play(self, watch: CameraWatch) -> None:
        try:
            await watch.follow(self._sources.follow(watch.camera), self._workers)
        except Exception as error:
            self.failures += 1
            watch.status.reason = reason = _describe(error)
            self._note(watch.camera.name, reason)
            log.error("Error: %s", reason)
        watch.finish()
        self._tasks.pop(watch.camera.name, None)
        if not self._is_changing:
            self._check_end()

    def _check_end(self) -> None:
        if self._tasks:
            self._has_ended.clear()
        else:
            self._has_ended.set()

    def _note(self, name: str, problem: str | None) -> None:
        if problem:
            self._task_problems[name] = f"camera {printable(name)}: {problem}"
        elif not self._task_problems.pop(name, None):
            return
        self.set_problems(self._list_problems)


def _runs_alike(old: Camera, new: Camera) -> bool:
    is_paced_alike = ("every" in old.model_fields_set) == ("every" in new.model_fields_set)
    differing = {key for key, value in vars(old).items() if value != getattr(new, key)}
    return is_paced_alike and differing <= _DESCRIPTION


def _describe(error: Exception) -> str:
    """Other libraries may quote any part of an address, so only their error's type is shown."""
    return (
        masked(explain(error))
        if isinstance(error, InputError)
        else f"an unexpected {type(error).__name__}"
    )
