"""Where the cameras leave their events, without waiting."""

import threading
from dataclasses import replace

from roadweather.schema.event import Event

_MOST_EVENTS, _MOST_BYTES = 100_000, 64e6


class Inbox:
    """If the disk hangs, pictures are given up long before events are."""

    def __init__(self) -> None:
        self.dropped = 0
        self._events: list[Event] = []
        self._bytes = self._received = self._taken = self._handled = 0
        self._is_woken = False
        lock = threading.Lock()
        self._arrived, self._caught_up = threading.Condition(lock), threading.Condition(lock)

    @property
    def backlog(self) -> int:
        return self._received - self._handled

    def put(self, event: Event) -> None:
        with self._arrived:
            if len(self._events) >= _MOST_EVENTS:
                self.dropped += 1
                return
            if event.picture and not (self._events and self._events[-1].picture is event.picture):
                if self._bytes > _MOST_BYTES:
                    event = replace(event, picture=None)
                self._bytes += len(event.picture or b"")
            self._events.append(event)
            self._received += 1
            self._arrived.notify()

    def wake(self) -> None:
        with self._arrived:
            self._is_woken = True
            self._arrived.notify()

    def wait(self, seconds: float) -> None:
        with self._arrived:
            self._arrived.wait_for(lambda: self._events or self._is_woken, seconds)
            self._is_woken = False

    def take(self) -> list[Event]:
        with self._arrived:
            events, self._events, self._bytes, self._taken = self._events, [], 0, self._received
            return events

    def done(self) -> None:
        """All that was taken has been handled."""
        with self._caught_up:
            self._handled = self._taken
            self._caught_up.notify_all()

    def catch_up(self, seconds: float = 2) -> bool:
        """Wait until the events so far have been handled."""
        with self._caught_up:
            received = self._received
            return self._caught_up.wait_for(lambda: self._handled >= received, seconds)
