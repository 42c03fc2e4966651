"""A command's camera lists, read again when their files change."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roadweather.cameras.camera_list import CameraList, read_cameras
from roadweather.cameras.channels import Models
from roadweather.cameras.fleet import Fleet, Lineup
from roadweather.schema.errors import InputError, explain
from roadweather.schema.secrets import masked

log = logging.getLogger(__name__)
_POLL_SECONDS = 1.0
_RETRY_SECONDS = 30.0

type SetRules = Callable[[list[dict[str, Any]]], None]


@dataclass(frozen=True)
class _Version:
    identity: tuple[int, int, int, int] | None
    ends_line: bool


class Roster:
    """Made in two steps, so that a bad list is refused before any model is opened."""

    def __init__(self, sources: Sequence[str], defaults: dict[str, Any]) -> None:
        self._sources, self._defaults = sources, defaults
        # Before reading, so that a change meanwhile is not missed.
        before = {path.absolute(): _version(path) for path in map(Path, sources)}
        self.listed = read_cameras(sources, defaults) if sources else CameraList()
        self._taken = [before.get(file.absolute()) or _version(file) for file in self.listed.files]
        self._lineup, self._problems = Lineup(), list[str]()

    def line_up(self, models: Models) -> None:
        self._models, self._lineup = models, Lineup.of(self.listed.cameras, models)
        self._problems = [*self.listed.problems, *self._lineup.problems]
        for problem in self._problems:
            log.error("Error: %s", problem)

    @property
    def has_problems(self) -> bool:
        return bool(self._problems)

    async def start(self, fleet: Fleet, set_rules: SetRules) -> None:
        """Rules are checked against the cameras. Bad ones are refused before a camera has begun."""
        await self._run(fleet)
        set_rules(self.listed.alerts)

    async def _run(self, fleet: Fleet) -> None:
        fleet.set_problems(self._problems)
        await fleet.run(self._lineup)

    async def keep_current(self, fleet: Fleet, set_rules: SetRules) -> None:
        """For ever. A list that cannot be taken leaves the cameras as they are."""
        seen, changed, tried, told = self._taken, 0.0, 0.0, ""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            before, seen = seen, await asyncio.to_thread(self._versions)
            if seen != before:  # it is read once it has stood still
                changed, tried = time.monotonic(), 0.0
                continue
            # What a list names, such as a folder, may come later than the list.
            is_due = not tried or time.monotonic() - tried >= _RETRY_SECONDS
            if (seen == self._taken and not told) or not is_due:
                continue
            tried = time.monotonic()
            try:
                await self._reload(seen, tried - changed, fleet, set_rules)
                told = ""
            except Exception as error:  # no list may stop the cameras that run
                is_plain = isinstance(error, InputError | OSError)
                reason = masked(explain(error)) if is_plain else type(error).__name__
                problem = f"the camera list was not reloaded: {reason}"
                fleet.set_problems([problem, *self._problems])
                if problem != told:
                    log.error("Error: %s", told := problem)

    async def _reload(
        self, seen: list[_Version], age: float, fleet: Fleet, set_rules: SetRules
    ) -> None:
        pairs = zip(self._taken, seen, strict=True)
        is_cut = any(old.ends_line and not new.ends_line for old, new in pairs)
        listed = await asyncio.to_thread(read_cameras, self._sources, self._defaults)
        if is_cut and age < _RETRY_SECONDS and self._loses_camera(listed):
            raise InputError("it ends within a line, and may be half written")
        lineup = await asyncio.to_thread(Lineup.of, listed.cameras, self._models)
        if await asyncio.to_thread(self._versions) != seen:
            return
        problems = [*listed.problems, *lineup.problems]
        for problem in sorted(set(problems) - set(self._problems)):
            log.error("Error: %s", problem)
        if len(problems) > len(self._problems):
            # A slip in a row must not stop its camera, and the row may no longer say which it is.
            named = {camera.name for camera, _ in lineup.cameras}
            lineup.cameras += [each for each in self._lineup.cameras if each[0].name not in named]
        self.listed, self._lineup, self._problems, self._taken = listed, lineup, problems, seen
        await self._run(fleet)
        log.info("Reloaded the camera list; cameras: %d", len(lineup.cameras))
        try:
            await asyncio.to_thread(set_rules, listed.alerts)
        except InputError as error:
            problem = f"the earlier alert rules stay: {explain(error)}"
            fleet.set_problems([problem, *problems])
            log.error("Error: %s", problem)

    def _loses_camera(self, listed: CameraList) -> bool:
        sources = {camera.name: camera.source for camera in listed.cameras}
        return any(sources.get(camera.name) != camera.source for camera in self.listed.cameras)

    def _versions(self) -> list[_Version]:
        return [_version(file) for file in self.listed.files]


def _version(file: Path) -> _Version:
    try:
        facts = file.stat()
        if not file.is_file():  # a pipe can be read only once
            return _Version(None, False)
        with file.open("rb") as opened:
            opened.seek(max(0, facts.st_size - 2))
            ends_line = b"\n" in opened.read()
    except OSError, ValueError:
        return _Version(None, False)
    return _Version((facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns), ends_line)
