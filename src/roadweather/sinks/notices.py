"""Warnings of the sinks. Standard error can be stuck too, so a thread of its own writes them."""

import logging
import queue
import threading
from contextlib import suppress

from roadweather.schema.text import printable

log = logging.getLogger(__name__)
_MOST = 200


class Notices:
    def __init__(self) -> None:
        self._waiting: queue.Queue[str | None] = queue.Queue(_MOST)
        self._thread = threading.Thread(target=self._write, name="notices", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def say(self, text: str) -> None:
        with suppress(queue.Full):
            self._waiting.put_nowait(printable(text))

    def close(self) -> None:
        with suppress(queue.Full):
            self._waiting.put(None, timeout=1)
        self._thread.join(1)

    def _write(self) -> None:
        for text in iter(self._waiting.get, None):
            log.warning("%s", text)


class Problem:
    """What is wrong with one sink now. Only changes are logged."""

    def __init__(self, name: str, notices: Notices) -> None:
        self.name, self._notices = name, notices
        self.text: str | None = None

    def set(self, text: str) -> None:
        if text != self.text:
            self.text = text
            self._notices.say(f"Warning: {self.name}: {text}")

    def clear(self) -> None:
        if self.text:
            self.text = None
            self._notices.say(f"{self.name}: working again")
