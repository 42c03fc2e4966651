"""Cameras that upload: one picture that is overwritten, or a folder that fills."""

import heapq
import os
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources.commons import Commons
from roadweather.cameras.sources.failures import Failure
from roadweather.cameras.sources.feed import LiveFeed
from roadweather.cameras.sources.limits import Place
from roadweather.cameras.sources.readings import Reading
from roadweather.cameras.sources.stills import MAX_BYTES, TOO_LARGE, UPLOAD_GRACE
from roadweather.media.finding import IMAGE_SUFFIXES, is_litter
from roadweather.media.times import time_in_name

_UNSETTLED = 2.0  # seconds within which a file can change again and keep its times
_CANDIDATES = 3
_SCAN_SHARE = 0.05  # of the time, at most, goes into reading one folder
type _Version = tuple[Path, int, int, int]


class PictureFeed(LiveFeed):
    def __init__(self, camera: Camera, commons: Commons) -> None:
        super().__init__(camera, commons)
        self._path = Path(camera.source.get_secret_value())
        self._version: _Version | None = None

    async def _look(self) -> AsyncGenerator[Reading]:
        with Place(self._commons.unjudged) as place:
            await place.take()
            yield await self._newest()

    async def _newest(self) -> Reading:
        return await self._read_file(self._path)

    async def _read_file(self, path: Path) -> Reading:
        known = None if self._stills.needs_content else self._version
        version, content, modified = await self._commons.run(_read_whole, path, known)
        reading = await self._stills.read(content, modified)
        self._version = version
        return reading


class _File(NamedTuple):
    written: int
    path: str
    arrived: int
    """A file that is copied or moved may keep the time at which it was written."""
    size: int


class FolderFeed(PictureFeed):
    """Takes the latest whole picture of those that have come since the last look."""

    def __init__(self, camera: Camera, commons: Commons) -> None:
        super().__init__(camera, commons)
        self._shown: list[Path] = []
        self._last_arrival, self._last_files = 0, set[_File]()
        self._next_scan = 0.0

    async def _newest(self) -> Reading:
        new = await self._commons.run(self._scan) if time.monotonic() >= self._next_scan else []
        failure = None
        for path in new + self._shown:
            try:
                reading = await self._read_file(path)
            except FileNotFoundError:  # tidied away
                continue
            except Failure as error:
                failure = failure or error
                continue
            self._shown = [path]
            return reading
        if failure or self._stills.needs_content:
            self._last_arrival, self._last_files = 0, set()  # start afresh
            raise failure or Failure("the folder has no picture")
        return await self._stills.read(None)

    def _scan(self) -> list[Path]:
        start, known = time.monotonic(), self._last_files
        files = list(_files(self._path, self._last_arrival))
        self._last_arrival = max((file.arrived for file in files), default=self._last_arrival)
        self._last_files = {file for file in files if file.arrived == self._last_arrival}
        self._next_scan = start + (time.monotonic() - start) / _SCAN_SHARE
        # Names are slow to parse, and a folder's old pictures are many.
        recent = heapq.nlargest(2000, set(files) - known)
        return [Path(file.path) for file in heapq.nlargest(_CANDIDATES, recent, key=_lateness)]


def _files(folder: Path | str, since: int) -> Iterator[_File]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if is_litter(entry.name):
                continue
            with suppress(FileNotFoundError, PermissionError):
                if entry.is_dir(follow_symlinks=False):
                    yield from _files(entry.path, since)
                elif entry.name[entry.name.rfind(".") :].lower() in IMAGE_SUFFIXES:
                    facts = entry.stat()
                    arrived = facts.st_ctime_ns if os.name == "posix" else facts.st_mtime_ns
                    if arrived >= since:
                        yield _File(facts.st_mtime_ns, entry.path, arrived, facts.st_size)


def _lateness(file: _File) -> tuple[datetime, _File]:
    """A copy writes files in any order, so their names come first."""
    return time_in_name(Path(file.path)) or datetime.fromtimestamp(file.written / 1e9, UTC), file


def _read_whole(
    path: Path, known: _Version | None
) -> tuple[_Version | None, bytes | None, datetime]:
    """Without the content if the file is still the `known` one."""
    before = path.stat()
    modified = datetime.fromtimestamp(before.st_mtime, UTC)
    if (version := _version_of(path, before)) == known:
        return version, None, modified
    if not path.is_file():
        raise Failure("it is not a plain file")
    if before.st_size > MAX_BYTES:
        raise Failure(TOO_LARGE)
    content = path.read_bytes()
    if _version_of(path, path.stat()) != version:
        raise Failure("the picture is always half written", grace=UPLOAD_GRACE)
    return None if abs(time.time() - before.st_ctime) < _UNSETTLED else version, content, modified


def _version_of(path: Path, facts: os.stat_result) -> _Version:
    return path, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
