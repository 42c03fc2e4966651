"""The stored format."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any

from roadweather.schema.errors import NewerFormatError

FORMAT = 1
KEPT = ("outbox", "notes", "corrections")
"""The tables that no limit on size touches, and that are rescued from a damaged file."""

# `time` and `stored` are seconds since 1970: when it happened, and when it was written.
_TABLES = """
CREATE TABLE events (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    camera TEXT NOT NULL,
    time REAL NOT NULL,
    stored REAL NOT NULL,
    picture BLOB,
    record TEXT NOT NULL
);
CREATE INDEX events_of_camera ON events (camera, time);
CREATE INDEX events_by_time ON events (time);
CREATE INDEX events_by_age ON events (stored);
CREATE INDEX events_of_picture ON events (picture) WHERE picture IS NOT NULL;
CREATE TABLE pictures (digest BLOB NOT NULL UNIQUE, jpeg BLOB NOT NULL);
CREATE TRIGGER drop_unused_picture AFTER DELETE ON events WHEN old.picture IS NOT NULL BEGIN
    DELETE FROM pictures WHERE digest = old.picture
        AND NOT EXISTS (SELECT 1 FROM events WHERE picture = old.picture);
END;
CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY,
    target TEXT NOT NULL,
    id TEXT NOT NULL,
    stored REAL NOT NULL,
    body TEXT NOT NULL,
    refused TEXT,
    UNIQUE (target, id)
);
CREATE INDEX outbox_in_order ON outbox (target, seq) WHERE refused IS NULL;
CREATE TABLE notes (
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    stored REAL NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (kind, key)
);
CREATE TABLE corrections (
    seq INTEGER PRIMARY KEY,
    camera TEXT NOT NULL,
    head TEXT NOT NULL,
    label TEXT NOT NULL,
    picture BLOB NOT NULL,
    time TEXT NOT NULL
);
"""


class ForeignFileError(sqlite3.DatabaseError):
    """SQLite can read it, but it has not the tables of its format."""


def has_tables(connection: sqlite3.Connection, file: Path | None) -> bool:
    """False for an empty database."""
    version, names = connection.execute(
        "SELECT user_version, (SELECT group_concat(name) FROM sqlite_schema) "
        "FROM pragma_user_version"
    ).fetchone()
    if version > FORMAT:
        raise NewerFormatError(
            f"{file} has format {version}, from a newer release; upgrade roadweather, "
            "or name another folder with --state"
        )
    if names and (version != FORMAT or not {"events", "pictures", *KEPT} <= {*names.split(",")}):
        raise ForeignFileError("it is not a history")
    return bool(names)


def create_tables(connection: sqlite3.Connection) -> None:
    # Without auto_vacuum a file never shrinks.
    connection.executescript(
        f"PRAGMA auto_vacuum = FULL; BEGIN; {_TABLES} PRAGMA user_version = {FORMAT}; COMMIT;"
    )


def insert(connection: sqlite3.Connection, start: str, rows: Iterable[Sequence[Any]]) -> None:
    """Many rows a statement: after each statement this thread must wait for Python's lock."""
    for batch in batched(rows, 500, strict=False):
        marks = ",".join([f"({','.join('?' * len(batch[0]))})"] * len(batch))
        connection.execute(f"{start} VALUES {marks}", list(chain.from_iterable(batch)))


def storable(name: str) -> str:
    """A name that comes from a file's name need not be valid text."""
    return name.encode(errors="backslashreplace").decode()


def parsed(text: Any) -> dict[str, Any] | None:
    """None for a row whose bytes have rotted, which SQLite does not notice."""
    try:
        value = json.loads(text)
    except ValueError, TypeError:
        return None
    return value if isinstance(value, dict) else None
