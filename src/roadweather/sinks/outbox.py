"""The messages that one target has not taken yet.

Programs that share a state folder and a target share its queue. Whichever holds the queue's lock
sends all of it, so the order holds and a killed program's alarms are not left behind.
"""

import json
import sqlite3
import time
from collections import deque
from contextlib import suppress
from itertools import islice

from filelock import Timeout

from roadweather.schema.status import SinkStatus
from roadweather.sinks.database import Database, StoreError
from roadweather.sinks.notices import Notices, Problem
from roadweather.sinks.tables import insert, parsed
from roadweather.sinks.target import Message, Target

_WINDOW, _MOST_UNSTORED = 100, 30_000
_LOOK_EVERY, _SHOWN_FOR = 2.0, 3600.0
_WAITING = "FROM outbox WHERE target = ? AND refused IS NULL"


class Outbox:
    """The courier takes from `ready` and adds to `finished`. All else is the clerk's."""

    def __init__(self, database: Database, key: str, target: Target, notices: Notices) -> None:
        self._database, self.key, self.target, self._notices = database, key, target, notices
        self.ready: deque[Message] = deque()
        self.finished: deque[tuple[Message, str | None]] = deque()
        """Each with the reason, if it was refused."""
        self.problem = Problem(target.name, notices)
        self.backlog = self.dropped = 0
        self.is_retired = False
        self._unstored: dict[str, Message] = {}
        self._handed: set[str] = set()
        """Given to the courier, and perhaps still in the table."""
        self._in_doubt: set[str] = set()
        """To be stored again, but perhaps rescued from the old file too."""
        self._sent: list[str] = []
        self._refused: deque[tuple[Message, str]] = deque(maxlen=_WINDOW)
        self._loss, self._loss_until = "", 0.0
        self._next_look = 0.0
        self._lock = database.folder.lock(key) if database.folder else None

    @property
    def is_lasting(self) -> bool:
        return self._database.folder is not None

    @property
    def at_risk(self) -> int:
        """How many would be lost if the program ended now."""
        return len(self._unstored) if self.is_lasting else self.backlog

    @property
    def has_changes(self) -> bool:
        return bool(self._unstored or self._sent or self._refused)

    def status(self) -> SinkStatus:
        loss = self._loss if time.monotonic() < self._loss_until else None
        return SinkStatus(self.target.name, self.backlog, self.problem.text or loss)

    def add(self, message: Message) -> None:
        self._unstored[message.id] = message
        self.backlog += 1

    def collect(self) -> None:
        """Take note of what the courier has done."""
        while self.finished:
            message, refusal = self.finished.popleft()
            self.backlog = max(0, self.backlog - 1)
            is_stored = self._unstored.pop(message.id, None) is None
            if refusal:
                self._refused.append((message, refusal))
                self._lose(f"it refused an alarm ({refusal})", f" with the id {message.id}")
            if is_stored or message.id in self._in_doubt:
                self._sent.append(message.id)
            else:
                self._handed.discard(message.id)

    def write(self, connection: sqlite3.Connection) -> None:
        now = time.time()
        if self._sent:
            connection.execute(
                "DELETE FROM outbox WHERE target = ? AND id IN (SELECT value FROM json_each(?))",
                (self.key, json.dumps(self._sent)),
            )
        rows = [*self._refused, *((message, None) for message in self._unstored.values())]
        insert(
            connection,
            "INSERT OR IGNORE INTO outbox (target, id, stored, body, refused)",
            ((self.key, message.id, now, message.body, refusal) for message, refusal in rows),
        )

    def settle(self) -> None:
        """What `write` wrote is on the disk now."""
        self._handed.difference_update(self._sent)
        self._unstored, self._in_doubt, self._sent = {}, set(), []
        self._refused.clear()

    def store_again(self) -> None:
        again = {message.id: message for message in self.ready.copy()}
        self._unstored, self._in_doubt = again | self._unstored, set(again)
        self._next_look = 0

    def refill(self) -> bool:
        """Whether the courier has new work. What could not be stored is sent all the same."""
        self._trim()
        now = time.monotonic()
        is_idle = not self.backlog and now < self._next_look
        if self.ready or self.finished or self.is_retired or is_idle:
            return False
        self._next_look, count, found = now + _LOOK_EVERY, 0, []
        with suppress(StoreError):
            count = sum(n for (n,) in self._database.read(f"SELECT count(*) {_WAITING}", self.key))
            count = max(0, count - len(self._sent))
            if count and self._claim():
                found = self._load()
        found = found or list(islice(self._unstored.values(), _WINDOW))
        self.backlog = count + len(self._unstored)
        if not self.backlog:
            self.release()
            self.problem.clear()  # another program may have sent them
        self._handed.update(message.id for message in found)
        self.ready.extend(found)
        return bool(found)

    def release(self) -> None:
        if self._lock:
            self._lock.release(force=True)

    def _claim(self) -> bool:
        try:
            if self._lock and not self._lock.is_locked:
                self._lock.acquire(blocking=False)
        except Timeout:
            return False
        except OSError:  # an alarm sent twice is better than none
            pass
        return True

    def _load(self) -> list[Message]:
        rows = self._database.read(
            f"SELECT id, body {_WAITING} ORDER BY seq LIMIT ?",
            self.key,
            _WINDOW + len(self._handed),
        )
        found = []
        for message in (Message(*row) for row in rows if row[0] not in self._handed):
            if parsed(message.body):
                found.append(message)
            else:
                self.finished.append((message, "its stored text is damaged"))
        return found

    def _trim(self) -> None:
        if (excess := len(self._unstored) - _MOST_UNSTORED) <= 0:
            return
        waiting = (each for each in self._unstored if each not in self._handed)
        for oldest in list(islice(waiting, excess)):
            del self._unstored[oldest]
        if not self.dropped:
            self._lose("the oldest alarms are lost, since they can be neither stored nor sent")
        self.backlog, self.dropped = self.backlog - excess, self.dropped + excess

    def _lose(self, text: str, detail: str = "") -> None:
        self._loss, self._loss_until = text, time.monotonic() + _SHOWN_FOR
        self._notices.say(f"Warning: {self.target.name}: {text}{detail}")
