"""Cameras that upload: one picture that is overwritten, or a folder that fills."""

import heapq
import os
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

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


class FolderFeed(PictureFeed):
    """Takes the latest of the pictures that have come since the last one."""

    def __init__(self, camera: Camera, commons: Commons) -> None:
        super().__init__(camera, commons)
        self._arrived, self._next_scan = 0, 0.0
        self._candidates: list[tuple[Path, int]] = []

    async def _newest(self) -> Reading:
        if time.monotonic() >= self._next_scan:
            await self._commons.run(self._scan)
        failure: Exception | None = None
        for path, arrived in self._candidates:
            try:
                reading = await self._read_file(path)
            except (Failure, FileNotFoundError) as error:  # half written, or tidied away
                failure = failure or error
                continue
            self._arrived = arrived
            return reading
        if isinstance(failure, Failure):
            raise failure
        if self._stills.needs_content:
            raise Failure(
                "the folder has no new picture" if self._arrived else "the folder has no picture"
            )
        return await self._stills.read(None)

    def _scan(self) -> None:
        start = time.monotonic()
        # A folder's old pictures are many, and parsing a name takes longer than its `stat`.
        recent = heapq.nlargest(1000, _files(self._path, self._arrived))
        ranked = heapq.nlargest(_CANDIDATES, recent, key=_lateness)
        self._candidates = [(Path(path), arrived) for _, path, arrived in ranked]
        self._next_scan = start + (time.monotonic() - start) / _SCAN_SHARE


def _files(folder: Path | str, since: int) -> Iterator[tuple[int, str, int]]:
    """When each was written, its path, and when it came: a copy or a move keeps the former."""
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
                        yield facts.st_mtime_ns, entry.path, arrived


def _lateness(file: tuple[int, str, int]) -> tuple[int, float, int, str]:
    """Among files that were written in the same minute, as by a copy, the names decide."""
    written, path, _ = file
    named = time_in_name(Path(path))
    return written // (60 * 10**9), named.timestamp() if named else 0, written, path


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
