"""One SQLite file that several programs share, on a disk that may fill up or damage it."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from roadweather.schema.errors import NewerFormatError, explain
from roadweather.sinks.state_folder import StateFolder
from roadweather.sinks.tables import KEPT, ForeignFileError, create_tables, has_tables, insert

_PATIENCE, _HASTE = 1000, 20  # milliseconds to wait for another program's write
_CHECKED_BYTES = 50e6  # in a larger file, damage is left to be found by use
_FAILURES = (sqlite3.Error, OSError, NewerFormatError)


class StoreError(OSError):
    """The database cannot be used now."""


class Reader:
    """Reads a state folder's database, and creates nothing."""

    def __init__(self, file: Path | None) -> None:
        self.file = file

    def read(self, query: str, *values: Any) -> list[Any]:
        assert self.file
        if not self.file.exists():
            return []
        for option in _ways_to_read(self.file):
            try:
                with closing(_connect(self.file, option)) as connection:
                    if not has_tables(connection, self.file):
                        return []
                    return connection.execute(query, values).fetchall()
            except sqlite3.Error as error:
                failure = error
        raise StoreError(f"{self.file}: {failure}")


class Database(Reader):
    """Without a folder it is in memory. Any thread may use it."""

    def __init__(
        self, folder: StateFolder | None, say: Callable[[str], None], journal_bytes: int = 4_000_000
    ) -> None:
        super().__init__(folder.database if folder else None)
        self.folder, self._say, self.journal_bytes = folder, say, journal_bytes
        self.generation = 0
        """Counts the files that were opened. A new one may lack what was written before."""
        self._writer: sqlite3.Connection | None = None
        self._readers: list[sqlite3.Connection] = []
        self._inode: int | None = None
        self._is_damaged = self._is_hasty = self._is_closed = False
        self._lock = threading.RLock()

    def open(self) -> None:
        """Open it, or reopen it if it was damaged, deleted or replaced."""
        with self._lock:
            if self._is_closed:
                raise StoreError("it is closed")
            if not self.folder:
                if not self._writer:
                    self._writer = sqlite3.connect(
                        ":memory:", autocommit=True, check_same_thread=False
                    )
                    create_tables(self._writer)
            elif (
                not self._writer or self._is_damaged or _inode(self.folder.database) != self._inode
            ):
                with self.folder.prepare():
                    self._open_file(self.folder.database)

    def ensure_open(self) -> None:
        with self._failing():
            self.open()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which is on the disk when this ends."""
        with self._lock, self._failing():
            self.open()
            connection = self._writer
            assert connection
            # Once the file was found locked, alarms do not wait for it again.
            connection.execute(f"PRAGMA busy_timeout = {_HASTE if self._is_hasty else _PATIENCE}")
            self._is_hasty = True
            connection.execute("BEGIN IMMEDIATE")
            self._is_hasty = False
            try:
                yield connection
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    def read(self, query: str, *values: Any) -> list[Any]:
        if not self.file:
            with self._lock, self._failing():
                assert self._writer
                return self._writer.execute(query, values).fetchall()
        if not self._writer:  # a full disk can still be read
            with self._failing():
                return super().read(query, *values)
        readers = self._readers
        with self._failing(lambda: readers is self._readers):
            try:
                connection = readers.pop()
            except IndexError:
                connection = _connect(self.file, "mode=ro")
            try:
                return connection.execute(query, values).fetchall()
            finally:
                if readers is self._readers:
                    readers.append(connection)
                else:
                    connection.close()

    def shrink(self) -> None:
        """Move the journal into the file, which gives deleted rows' room back to the disk."""
        with self._lock, self._failing():
            if self._writer:
                self._writer.execute(f"PRAGMA busy_timeout = {_HASTE}")
                self._writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        with self._lock:
            self._is_closed = bool(self.file)  # one in memory stays readable
            if self.file:
                self._replace_writer(None)

    @contextmanager
    def _failing(self, is_current: Callable[[], bool] = lambda: True) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            if _is_damage(error) and is_current():
                self._is_damaged = True
            raise StoreError(explain(error)) from None

    def _open_file(self, file: Path) -> None:
        old = self._writer
        if self._is_damaged and _inode(file) == self._inode:
            self._set_aside(file)
        is_new = not file.exists()
        with ExitStack() as cleanup:
            connection = cleanup.enter_context(closing(_create(file)))
            try:
                self._set_up(connection)
            except sqlite3.DatabaseError as error:
                if not _is_damage(error):
                    raise
                # The file is renamed first, so that closing it writes nothing to it.
                self._set_aside(file)
                old, is_new = connection, True
                connection = cleanup.enter_context(closing(_create(file)))
                self._set_up(connection)
            if old and is_new:
                _rescue(old, connection)
            cleanup.pop_all()
        if old and old is not self._writer:
            old.close()
        self._inode, self._is_damaged = _inode(file), False
        self._replace_writer(connection)
        self.generation += 1

    def _set_up(self, connection: sqlite3.Connection) -> None:
        assert self.file
        if not has_tables(connection, self.file):
            create_tables(connection)
        elif self.file.stat().st_size < _CHECKED_BYTES and connection.execute(
            "PRAGMA quick_check(1)"
        ).fetchall() != [("ok",)]:
            raise ForeignFileError("it fails SQLite's check")
        connection.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            PRAGMA journal_size_limit = {self.journal_bytes};
            PRAGMA wal_autocheckpoint = {max(1, self.journal_bytes // 4096)};
            SELECT 1 FROM notes LIMIT 1;"""
        )

    def _set_aside(self, file: Path) -> None:
        name = f"{file.name}.damaged-{datetime.now(UTC):%Y%m%dT%H%M%S%f}"
        for suffix in ("-wal", "-shm", ""):
            with suppress(FileNotFoundError):
                file.with_name(file.name + suffix).rename(file.with_name(name + suffix))
        self._say(f"Warning: {file} is damaged. It was set aside as {name}; a new history begins.")

    def _replace_writer(self, writer: sqlite3.Connection | None) -> None:
        old, self._writer, readers, self._readers = self._writer, writer, self._readers, []
        # The writer is last, since it can then remove the journal.
        for connection in filter(None, (*readers, old)):
            connection.close()


def _ways_to_read(file: Path) -> list[str]:
    """By default SQLite writes a journal and an index even to read, which a full disk denies."""
    try:
        is_empty = not file.with_name(f"{file.name}-wal").stat().st_size
    except FileNotFoundError:
        return ["immutable=1"]
    return ["mode=ro&readonly_shm=1", "immutable=1" if is_empty else "mode=ro"]


def _create(file: Path) -> sqlite3.Connection:
    if not file.exists():
        for suffix in ("-wal", "-shm"):  # those of a deleted file would be taken for its own
            file.with_name(file.name + suffix).unlink(missing_ok=True)
        file.touch(0o600, exist_ok=False)  # SQLite gives its journal the same mode
    return _connect(file, "mode=rw")


def _connect(file: Path, option: str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{file.absolute().as_uri()}?{option}",
        timeout=_PATIENCE / 1000,
        uri=True,
        autocommit=True,
        check_same_thread=False,
        cached_statements=16,  # each holds on to its last values
    )
    connection.text_factory = lambda data: data.decode(errors="replace")
    return connection


def _rescue(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    """Copy the rows that can still be read, from both ends of each table."""
    for table in KEPT:
        for order in ("ASC", "DESC"):
            rows = _readable(old, f"SELECT * FROM {table} ORDER BY rowid {order}")
            with suppress(sqlite3.Error):
                insert(new, f"INSERT OR IGNORE INTO {table}", rows)


def _readable(connection: sqlite3.Connection, query: str) -> Iterator[Sequence[Any]]:
    with suppress(sqlite3.Error):
        yield from connection.execute(query)


def _is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_odd = code == sqlite3.SQLITE_ERROR and str(error).startswith(("unsupported file", "no such"))
    return (
        isinstance(error, ForeignFileError)
        or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        or is_odd
    )


def _inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except FileNotFoundError:
        return None
