"""Past events with their pictures, and people's corrections."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from roadweather.sinks.database import Database, Reader
from roadweather.sinks.tables import parsed, storable

_PAGE = 5000


@dataclass(frozen=True)
class Correction:
    camera: str
    head: str
    label: str
    picture: bytes
    time: datetime


class History:
    """For worker threads. Each method raises an OSError if the database cannot be used."""

    def __init__(self, databases: list[Database], catch_up: Callable[[], object]) -> None:
        self._databases, self._catch_up = databases, catch_up

    def events(
        self,
        camera: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int | None = None,
    ) -> list[dict[str, Any]]:
        """Oldest first, with both ends of the span. A limit keeps the newest."""
        self._catch_up()
        where, values = _selection(camera, since, until)
        query = (
            f"SELECT time, seq, record, picture IS NOT NULL FROM events WHERE {where} "
            "ORDER BY time DESC, seq DESC LIMIT ?"
        )
        count = -1 if limit is None else limit
        rows = [row for each in self._databases for row in each.read(query, *values, count)]
        return [
            record | {"has_picture": bool(has_picture)}
            for _, _, text, has_picture in reversed(sorted(rows, reverse=True)[:limit])
            if (record := parsed(text))
        ]

    def picture(self, event_id: str) -> bytes | None:
        self._catch_up()
        query = "SELECT jpeg FROM events JOIN pictures ON digest = picture WHERE id = ?"
        rows = (row for each in self._databases for row in each.read(query, storable(event_id)))
        return next((jpeg for (jpeg,) in rows), None)

    def add_correction(
        self, camera: str, head: str, label: str, picture: bytes, time: datetime
    ) -> None:
        with self._databases[0].writing() as connection:
            connection.execute(
                "INSERT INTO corrections VALUES (NULL, ?, ?, ?, ?, ?)",
                (*map(storable, (camera, head, label)), picture, time.isoformat()),
            )

    def corrections(self) -> list[Correction]:
        """In the order in which they were made."""
        query = "SELECT camera, head, label, picture, time FROM corrections ORDER BY seq"
        found = []
        for camera, head, label, picture, time in self._databases[0].read(query):
            with suppress(ValueError):
                found.append(Correction(camera, head, label, picture, datetime.fromisoformat(time)))
        return found


def event_pages(
    reader: Reader, camera: str | None, since: datetime | None
) -> Iterator[list[dict[str, Any]]]:
    """Each page is a query of its own, so that a slow reader keeps no journal from shrinking."""
    where, (start, *others) = _selection(camera, since, None)
    query = (
        f"SELECT time, seq, record FROM events WHERE {where} AND (time, seq) > (?, ?) "
        f"ORDER BY time, seq LIMIT {_PAGE}"
    )
    last = 0
    while rows := reader.read(query, start, *others, start, last):
        start, last, _ = rows[-1]
        yield [record for _, _, text in rows if (record := parsed(text))]


def unsent_pages(
    reader: Reader, camera: str | None, since: datetime | None
) -> Iterator[list[dict[str, Any]]]:
    query = (
        "SELECT seq, body, coalesce('refused: ' || refused, 'waiting') FROM outbox "
        f"WHERE seq > ? AND stored >= ? ORDER BY seq LIMIT {_PAGE}"
    )
    last = 0
    while rows := reader.read(query, last, since.timestamp() if since else 0):
        last = rows[-1][0]
        yield [
            record | {"delivery": delivery}
            for _, text, delivery in rows
            if (record := parsed(text)) and camera in (None, record.get("camera"))
        ]


def _selection(
    camera: str | None, since: datetime | None, until: datetime | None
) -> tuple[str, list[Any]]:
    span = [since.timestamp() if since else -math.inf, until.timestamp() if until else math.inf]
    if camera is None:
        return "time BETWEEN ? AND ?", span
    return "time BETWEEN ? AND ? AND camera = ?", [*span, storable(camera)]
