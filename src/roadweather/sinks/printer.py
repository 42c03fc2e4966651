"""JSON lines on standard output, which may be slow, full or closed."""

import errno
import io
import os
import select
import sys
import threading
import time
from collections import deque

from roadweather.schema.status import SinkStatus
from roadweather.sinks.notices import Notices, Problem

_MOST_LINES, _STUCK_AFTER = 50_000, 10.0
_WHOLE_BYTES = 4096  # a pipe does not mix a write of this size with another program's


class Printer:
    def __init__(self, notices: Notices) -> None:
        self.lost = 0
        self.is_closed = False
        """Whether the reader has gone, as after `| head`."""
        self.progress_at = time.monotonic()
        self._lines: deque[str] = deque()
        self._writing = 0
        self._is_torn = self._is_ending = False
        self._problem = Problem("standard output", notices)
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="printer", daemon=True)

    @property
    def backlog(self) -> int:
        with self._changed:
            return len(self._lines) + self._writing

    def start(self) -> None:
        self._thread.start()

    def status(self) -> SinkStatus:
        if (backlog := self.backlog) and time.monotonic() > self.progress_at + _STUCK_AFTER:
            self._problem.set("nobody reads it")
        return SinkStatus("stdout", backlog, self._problem.text)

    def print(self, lines: list[str]) -> None:
        with self._changed:
            if not self.backlog:
                self.progress_at = time.monotonic()
            self._lines.extend(lines)
            while len(self._lines) > _MOST_LINES:
                self._lines.popleft()
                self.lost += 1
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self.lost += self.backlog
            self._lines.clear()
            self._is_ending = True
            self._changed.notify()

    def _run(self) -> None:
        while text := self._take():
            failure = None
            try:
                self._write(text)
            except (OSError, ValueError) as error:
                failure = error
            if not failure:
                self._problem.clear()
            elif isinstance(failure, BrokenPipeError):
                self.is_closed, self._problem.text = True, "its reader has gone"
            else:
                cause = getattr(failure, "strerror", None) or "it is closed"
                self._problem.set(f"events are not printed: {cause}")
            with self._changed:
                self.lost += self._writing if failure else 0
                self._writing, self.progress_at = 0, time.monotonic()

    def _take(self) -> str:
        with self._changed:
            self._changed.wait_for(lambda: self._lines or self._is_ending)
            text = ""
            while self._lines and (not text or len(text) + len(self._lines[0]) < _WHOLE_BYTES):
                text += self._lines.popleft() + "\n"
                self._writing += 1
            return text

    def _write(self, text: str) -> None:
        """Past Python's buffer, whose lock a stuck write would hold when the program ends."""
        if (stream := sys.stdout) is None:
            raise OSError(errno.EBADF, "it is closed")
        try:
            descriptor = stream.fileno()
        except io.UnsupportedOperation:
            stream.write(text)
            return
        data = b"\n" * self._is_torn + text.encode()
        while data:
            try:
                count = os.write(descriptor, data)
            except BlockingIOError:
                select.select([], [descriptor], [])
            else:
                self._is_torn, data = not data[:count].endswith(b"\n"), data[count:]
