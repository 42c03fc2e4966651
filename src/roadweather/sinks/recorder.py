"""Writing events into the history."""

import hashlib
import json
import time
from itertools import islice

from roadweather.schema.event import Event
from roadweather.schema.status import seconds_of
from roadweather.sinks.database import Database
from roadweather.sinks.tables import insert, storable

_BATCH, _BATCH_BYTES = 1000, 4e6
_MOST_EVENTS, _MOST_BYTES = 10_000, 20e6


class Recorder:
    """While the disk fails, the newest events wait in memory."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.waiting: list[Event] = []

    def write(self) -> None:
        while self.waiting:
            count = _fitting(self.waiting, _BATCH, _BATCH_BYTES)
            self._write(self.waiting[:count])
            del self.waiting[:count]

    def trim(self) -> None:
        del self.waiting[: -_fitting(self.waiting[::-1], _MOST_EVENTS, _MOST_BYTES)]

    def _write(self, events: list[Event]) -> None:
        now = time.time()
        with self._database.writing() as connection:
            # The heads of one camera often change with the same picture.
            digests = {
                picture: hashlib.sha256(picture).digest()[:16]
                for picture in {event.picture for event in events if event.picture}
            }
            pictures = [(digest, picture) for picture, digest in digests.items()]
            insert(connection, "INSERT OR IGNORE INTO pictures", pictures)
            insert(
                connection,
                "INSERT OR IGNORE INTO events (id, camera, time, stored, picture, record)",
                (
                    (
                        event.record["id"],
                        storable(event.record["camera"]),
                        seconds_of(when) if isinstance(when := event.record["time"], str) else now,
                        now,
                        digests.get(event.picture or b""),
                        json.dumps(event.record, separators=(",", ":")),
                    )
                    for event in events
                ),
            )


def _fitting(events: list[Event], most: int, room: float) -> int:
    """How many of the first events, and at least one, have their pictures in that many bytes."""
    count, last = 0, None
    for event in islice(events, most):
        if event.picture and event.picture is not last:
            room -= len(last := event.picture)
        if room < 0:
            break
        count += 1
    return max(1, count)
