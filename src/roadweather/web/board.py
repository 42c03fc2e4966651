"""The wall's tiles, with a revision by which a page asks only for those that have changed."""

import asyncio
import secrets
import time
from typing import Any, NamedTuple

from roadweather.schema.status import CameraStatus, FleetStatus
from roadweather.web.cameras import summary
from roadweather.web.levels import level_of
from roadweather.web.turns import in_turns

FRESH_SECONDS = 0.5
"""Pages that ask within this time share one walk of the fleet."""


class _Entry(NamedTuple):
    looks: tuple[Any, ...]
    revision: int


class Changes(NamedTuple):
    revision: str
    is_whole: bool
    """The cameras are all that there are, so the page drops the others."""
    cameras: list[CameraStatus]


class Board:
    def __init__(self, fleet: FleetStatus) -> None:
        self._fleet, self._lock = fleet, asyncio.Lock()
        self._entries: dict[str, _Entry] = {}
        self._epoch, self._revision, self._walked = secrets.token_hex(4), 0, -float("inf")

    async def changes_after(self, revision: str) -> Changes:
        async with self._lock:
            if time.monotonic() - self._walked >= FRESH_SECONDS:
                await self._walk()
            epoch, _, number = revision.partition("-")
            is_whole = epoch != self._epoch or not number.isdecimal()
            known = -1 if is_whole else int(number)
            cameras = self._fleet.cameras
            names = (name for name, entry in self._entries.items() if entry.revision > known)
            changed = [cameras[name] for name in names if name in cameras]
            return Changes(f"{self._epoch}-{self._revision}", is_whole, changed)

    async def _walk(self) -> None:
        self._revision += 1
        entries: dict[str, _Entry] = {}
        async for batch in in_turns(self._fleet.cameras.values(), self._entry):
            entries.update(batch)
        if not self._entries.keys() <= entries.keys():
            self._epoch = secrets.token_hex(4)
        self._entries, self._walked = entries, time.monotonic()

    def _entry(self, camera: CameraStatus) -> tuple[str, _Entry]:
        looks = (
            *(camera.group, camera.lat, camera.lon, camera.is_live, camera.has_ended),
            *(camera.reason, camera.picture_time, hash(camera.picture)),
            *[(name, head.state, head.since) for name, head in camera.heads.items()],
        )
        old = self._entries.get(camera.name)
        return camera.name, old if old and old.looks == looks else _Entry(looks, self._revision)


def tile(camera: CameraStatus) -> dict[str, Any]:
    return summary(camera) | {
        "picture": picture_tag(camera),
        "states": [
            (name, head.state, level_of(head.head, head.state), getattr(head.head, "unit", None))
            for name, head in camera.heads.items()
        ],
    }


def picture_tag(camera: CameraStatus) -> str | None:
    """It changes with the picture. Python keeps the hash of bytes, so it costs only once."""
    return f"{hash(camera.picture) % 2**48:x}" if camera.picture else None
