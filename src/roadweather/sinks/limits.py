"""Keeping the history within its age and size. Unsent alarms and corrections never go."""

import json
import time
from dataclasses import dataclass

from roadweather.schema.errors import InputError
from roadweather.sinks.database import Database

_BATCH, _EVERY, _TURN = 1000, 5.0, 0.2
_DAY, _EMPTY_BYTES, _INDEX_BYTES = 86400, 70_000, 150
_NOTE_DAYS = 400  # longer than a pass is closed for the winter


@dataclass(frozen=True)
class Limits:
    days: float
    megabytes: float

    def __post_init__(self) -> None:
        for name in ("days", "megabytes"):
            if not getattr(self, name) >= 0:
                raise InputError(f"--history-{name} must be a number that is not negative")

    @property
    def journal_bytes(self) -> int:
        return int(min(4e6, self.megabytes * 1e6 / 8))


class Pruner:
    def __init__(self, database: Database, limits: Limits) -> None:
        self._database, self._limits = database, limits
        self._next = self._next_count = self._kept = 0.0
        self._has_forgotten = False

    def prune(self, has_grown: bool) -> None:
        """For a short turn. What is left is done at the next call."""
        start = time.monotonic()
        if start < self._next and not has_grown:
            return
        self._next, has_dropped = start + _EVERY, False
        if not self._has_forgotten:
            self._forget()
        while rows := self._too_old() or self._too_many():
            with self._database.writing() as connection:
                connection.execute(
                    "DELETE FROM events WHERE seq IN (SELECT value FROM json_each(?))",
                    [json.dumps(rows)],
                )
            has_dropped = True
            if time.monotonic() > start + _TURN:
                self._next = 0
                break
        if has_dropped:
            self._database.shrink()

    def _forget(self) -> None:
        """Cameras that left the list long ago."""
        old = "FROM notes WHERE stored < ?", time.time() - _NOTE_DAYS * _DAY
        if self._database.read(f"SELECT 1 {old[0]} LIMIT 1", old[1]):
            with self._database.writing() as connection:
                connection.execute(f"DELETE {old[0]}", old[1:])
        self._has_forgotten = True

    def _too_old(self) -> list[int]:
        query = f"SELECT seq FROM events WHERE stored < ? LIMIT {_BATCH}"
        oldest = time.time() - self._limits.days * _DAY
        return [seq for (seq,) in self._database.read(query, oldest)]

    def _too_many(self) -> list[int]:
        limit = self._limits.megabytes * 1e6
        room = limit - self._limits.journal_bytes
        size = self._sum("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")
        if size <= room:
            return []
        # Events keep a part of the limit, however much else there is.
        room = max(room, _EMPTY_BYTES + 1.25 * self._kept_bytes() + limit / 4)
        if size <= room:
            return []
        excess, rows, seen = size - room + limit / 50, [], set()
        for seq, length, digest, picture_length in self._database.read(
            "SELECT seq, length(record), picture, length(jpeg) FROM events "
            f"LEFT JOIN pictures ON digest = picture ORDER BY seq LIMIT {_BATCH}"
        ):
            rows.append(seq)
            excess -= length + _INDEX_BYTES + (0 if digest in seen else picture_length or 0)
            seen.add(digest)
            if excess <= 0:
                break
        return rows

    def _kept_bytes(self) -> float:
        if (now := time.monotonic()) >= self._next_count:
            columns = {"outbox": "body", "notes": "value", "corrections": "picture"}
            self._next_count = now + _EVERY
            self._kept = sum(
                self._sum(f"SELECT total(length({column}) + {_INDEX_BYTES}) FROM {table}")
                for table, column in columns.items()
            )
        return self._kept

    def _sum(self, query: str) -> float:
        return sum(value for (value,) in self._database.read(query))
