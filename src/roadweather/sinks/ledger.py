"""All that is written to one database."""

import errno
import sqlite3
import time
from contextlib import suppress

from filelock import Timeout

from roadweather.schema.errors import InputError, explain
from roadweather.schema.status import SinkStatus
from roadweather.sinks.database import Database, StoreError
from roadweather.sinks.limits import Limits, Pruner
from roadweather.sinks.notes import Notes
from roadweather.sinks.notices import Notices, Problem
from roadweather.sinks.outbox import Outbox
from roadweather.sinks.recorder import Recorder
from roadweather.sinks.state_folder import StateFolder

_RETRY_EVERY = 0.5
_MEMORY_MEGABYTES = 64


class Ledger:
    """What the disk does not take stays in memory, and is tried again."""

    def __init__(self, folder: StateFolder | None, limits: Limits, notices: Notices) -> None:
        if not folder:
            limits = Limits(limits.days, min(limits.megabytes, _MEMORY_MEGABYTES))
        self.database = database = Database(folder, notices.say, limits.journal_bytes)
        self.recorder, self._pruner = Recorder(database), Pruner(database, limits)
        self.memory, self.told, self.alarms = (
            Notes(database, kind) for kind in ("camera", "told", "alarm")
        )
        self.outboxes: dict[str, Outbox] = {}
        self._limits, self._notices = limits, notices
        self._problem = Problem("history", notices)
        self._generation, self._retry_at = 0, 0.0
        self._has_grown = False

    def open(self, is_required: bool) -> None:
        """A folder that the user named is refused if it can never work. A full one may yet."""
        try:
            self.database.open()
        except (OSError, sqlite3.Error) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            is_passing = (
                isinstance(error, Timeout)
                or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
                or code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY)
            )
            if is_required and not is_passing:
                raise InputError(f"--state cannot be used: {explain(error)}") from None
            self._fail(error)
        self._generation = self.database.generation

    def status(self) -> SinkStatus:
        return SinkStatus("history", len(self.recorder.waiting), self._problem.text)

    def is_new(self) -> bool:
        """Whether the file was replaced since the last call, and lacks what was written."""
        with suppress(StoreError):
            if not self._problem.text:
                self.database.ensure_open()
        last, self._generation = self._generation, self.database.generation
        return last != self._generation

    def write(self, is_last: bool = False) -> None:
        """Alarms come first, and alone: they may fit where pictures do not."""
        for outbox in self.outboxes.values():
            outbox.collect()
        if time.monotonic() < self._retry_at and not is_last:
            self.recorder.trim()
            return
        self._has_grown |= bool(self.recorder.waiting)
        try:
            self.database.ensure_open()
            self._write_alarms()
            self.recorder.write()
        except StoreError as error:
            self._fail(error)
            self.recorder.trim()
        else:
            self._problem.clear()

    def prune(self) -> None:
        with suppress(StoreError):  # the next write reports it
            self._pruner.prune(self._has_grown)
        self._has_grown = False

    def report_strays(self) -> None:
        """Name the alarms whose target no running program has."""
        if not (folder := self.database.folder):
            return
        with suppress(OSError):
            count = 0
            for key, waiting in self.database.read(
                "SELECT target, count(*) FROM outbox WHERE refused IS NULL AND stored > ? "
                "GROUP BY target",
                time.time() - self._limits.days * 86400,
            ):
                if key not in self.outboxes and str(key).isalnum():
                    with suppress(Timeout), folder.lock(key).acquire(blocking=False):
                        count += waiting
            if count:
                self._notices.say(
                    f"Warning: {count} unsent alarms wait for a target that this command does not "
                    "name; `roadweather history --unsent` lists them."
                )

    def close(self) -> None:
        for outbox in self.outboxes.values():
            outbox.release()
        self.database.close()

    def _write_alarms(self) -> None:
        """One transaction, so that no state counts as told unless its message is stored."""
        outboxes = [outbox for outbox in self.outboxes.values() if outbox.has_changes]
        all_notes = (self.memory, self.told, self.alarms)
        notes = [(each, changes) for each in all_notes if (changes := each.changes())]
        if not outboxes and not notes:
            return
        with self.database.writing() as connection:
            for outbox in outboxes:
                outbox.write(connection)
            for each, changes in notes:
                each.write(connection, changes)
        for outbox in outboxes:
            outbox.settle()
        for each, changes in notes:
            each.settle(changes)

    def _fail(self, error: Exception) -> None:
        self._retry_at = time.monotonic() + _RETRY_EVERY
        self._problem.set(f"nothing can be stored ({explain(error)}); alarms are still sent")
