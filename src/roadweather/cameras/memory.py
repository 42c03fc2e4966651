"""What a camera keeps across restarts: its baselines, and since when each state has held."""

import logging
import time
from datetime import datetime
from typing import Any, Protocol

from roadweather.cameras.normal import Normal
from roadweather.schema.status import CameraStatus
from roadweather.schema.text import printable

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
GAP = 6 * 3600.0
"""Seconds without a look at a camera, after which the same state is taken for a new spell."""
_WRITE_SECONDS = 3600.0  # a baseline changes once an hour


class Memory(Protocol):
    """It holds JSON values."""

    def recall(self, camera: str) -> dict[str, Any] | None: ...

    def remember(self, camera: str, stored: dict[str, Any]) -> None:
        """It never blocks."""


class Diary:
    """One camera's entry in a `Memory`. Without one, it keeps nothing."""

    def __init__(self, memory: Memory | None, status: CameraStatus, normal: Normal) -> None:
        self._memory, self._status, self._normal = memory, status, normal
        self._earlier: dict[str, tuple[str, datetime]] = {}
        self._written: float | None = None

    def read(self) -> None:
        """Only the first call does anything."""
        if self._memory is None or self._written is not None:
            return
        self._written, name = time.monotonic(), printable(self._status.name)
        if not (stored := self._memory.recall(self._status.name)):
            return
        try:
            if stored["format_version"] > FORMAT_VERSION:
                log.warning("%s: its baseline is of a later release, and is left as it is", name)
                self._memory = None
                return
            self._normal.restore(stored["normal"])
            if self._status.is_live and time.time() - stored["written"] < GAP:
                self._earlier = {
                    head: (state, datetime.fromisoformat(since))
                    for head, (state, since) in stored["states"].items()
                }
        except AttributeError, KeyError, TypeError, ValueError:
            log.warning("%s: its stored baseline is damaged, and starts anew", name)

    def since(self, head: str, state: str) -> datetime | None:
        """When a head's first state began, if the last run left off with it."""
        earlier, since = self._earlier.pop(head, (None, None))
        return since if earlier == state else None

    def write_if_due(self) -> None:
        if self._written is not None and time.monotonic() - self._written >= _WRITE_SECONDS:
            self.write()

    def write(self) -> None:
        if self._memory is None or self._written is None:
            return
        states = self._earlier | {
            name: (head.state, head.since)
            for name, head in self._status.heads.items()
            if head.state and isinstance(head.since, datetime)
        }
        stored = {
            "format_version": FORMAT_VERSION,
            "written": round(time.time()),
            "states": {name: [state, since.isoformat()] for name, (state, since) in states.items()},
            "normal": self._normal.to_dict(),
        }
        self._written = time.monotonic()
        self._memory.remember(self._status.name, stored)
