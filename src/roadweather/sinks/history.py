"""Past events with their pictures, and people's corrections."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from roadweather.schema.event import Event


@dataclass(frozen=True)
class Correction:
    camera: str
    head: str
    label: str
    picture: bytes
    time: datetime


class History:
    def __init__(self) -> None:
        self.kept: list[Event] = []
        self._corrections: list[Correction] = []

    def events(
        self,
        camera: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> list[dict[str, Any]]:
        found = [
            event.record | {"has_picture": event.picture is not None}
            for event in self.kept
            if camera in (None, event.record["camera"])
        ]
        return found[-limit:] if limit else found

    def picture(self, event_id: str) -> bytes | None:
        return next((e.picture for e in self.kept if e.record["id"] == event_id), None)

    def add_correction(
        self, camera: str, head: str, label: str, picture: bytes, time: datetime
    ) -> None:
        self._corrections.append(Correction(camera, head, label, picture, time))

    def corrections(self) -> list[Correction]:
        return list(self._corrections)
