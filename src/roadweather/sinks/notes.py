"""Small facts that outlast a run, such as a camera's baseline or an open alarm."""

import json
import sqlite3
import threading
import time
from contextlib import suppress
from typing import Any

from roadweather.sinks.database import Database, StoreError
from roadweather.sinks.tables import insert, parsed

type Changes = dict[str, str | None]


class Notes:
    """JSON objects of one kind, by a key of several names. They are written in batches."""

    def __init__(self, database: Database, kind: str) -> None:
        self._database, self._kind = database, kind
        self._unstored: Changes = {}
        self._lock = threading.Lock()

    def get(self, *key: Any) -> dict[str, Any] | None:
        text = json.dumps(key)
        with self._lock:
            if text in self._unstored:
                return parsed(self._unstored[text])
        with suppress(StoreError):
            query = "SELECT value FROM notes WHERE kind = ? AND key = ?"
            for (value,) in self._database.read(query, self._kind, text):
                return parsed(value)
        return None

    def load(self) -> list[dict[str, Any]]:
        """All that are stored."""
        with suppress(StoreError):
            rows = self._database.read("SELECT value FROM notes WHERE kind = ?", self._kind)
            return [value for (text,) in rows if (value := parsed(text))]
        return []

    def put(self, value: dict[str, Any] | None, *key: Any) -> None:
        """None deletes it."""
        text = None if value is None else json.dumps(value, separators=(",", ":"))
        with self._lock:
            self._unstored[json.dumps(key)] = text

    def changes(self) -> Changes:
        with self._lock:
            return self._unstored.copy()

    def write(self, connection: sqlite3.Connection, changes: Changes) -> None:
        now = time.time()
        rows = [(self._kind, key, now, value) for key, value in changes.items() if value]
        insert(connection, "INSERT OR REPLACE INTO notes", rows)
        if gone := [key for key, value in changes.items() if not value]:
            connection.execute(
                "DELETE FROM notes WHERE kind = ? AND key IN (SELECT value FROM json_each(?))",
                (self._kind, json.dumps(gone)),
            )

    def settle(self, changes: Changes) -> None:
        """They are on the disk now."""
        with self._lock:
            for key, value in changes.items():
                if self._unstored[key] is value:
                    del self._unstored[key]


class CameraMemory:
    """What each camera has learnt, such as its baseline."""

    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self.passing: frozenset[str] = frozenset()
        """The cameras that must leave nothing behind."""

    def recall(self, camera: str) -> dict[str, Any] | None:
        return None if camera in self.passing else self._notes.get(camera)

    def remember(self, camera: str, stored: dict[str, Any]) -> None:
        if camera not in self.passing:
            self._notes.put(stored, camera)
