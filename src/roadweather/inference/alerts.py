"""Where events go besides standard output: a webhook, and a folder of frames."""

import logging
import queue
import re
import threading
import time
import uuid
from collections import deque
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx

from roadweather.core.drawing import jpeg_bytes
from roadweather.core.errors import InputError
from roadweather.core.files import write_bytes
from roadweather.inference.watcher import Event

log = logging.getLogger(__name__)
_TIMEOUT, _RETRY_DELAYS, _BACKLOG = 5.0, (0.5, 2.0, 8.0), 1000


class Webhook:
    """Posts events in order from its own thread. Its URL may hold a token, so it is never shown."""

    def __init__(self, url: str) -> None:
        if not re.match(r"https?://[^/\s]+\S*$", url):
            raise InputError("--webhook needs an http:// or https:// URL")
        self._url = url
        self._backlog: queue.Queue[dict[str, Any] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._deliver, daemon=True)
        self._thread.start()

    def send(self, record: dict[str, Any]) -> None:
        if self._backlog.qsize() < _BACKLOG:
            self._backlog.put(record)
        else:
            log.warning("The webhook is %d events behind; one was dropped.", _BACKLOG)

    def close(self, patience: float = 12) -> None:
        self._backlog.put(None)
        self._thread.join(patience)
        if self._thread.is_alive():
            log.warning("The webhook did not take the last events in time.")

    def _deliver(self) -> None:
        with httpx.Client(timeout=_TIMEOUT) as client:
            for record in iter(self._backlog.get, None):
                for delay in (0, *_RETRY_DELAYS):
                    time.sleep(delay)
                    if not (failure := self._post(client, record)):
                        break
                else:
                    log.warning("The webhook missed an event: %s", failure)

    def _post(self, client: httpx.Client, record: dict[str, Any]) -> str | None:
        try:
            with client.stream("POST", self._url, json=record) as response:
                return None if response.is_success else f"HTTP status {response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            return type(error).__name__


class FrameArchive:
    """The frame behind each event. Past the cap its own oldest files go, and no others."""

    _NAME = re.compile(r"event-\d{8}T\d{12}-.*-[0-9a-f]{6}\.jpg")

    def __init__(self, folder: Path, megabytes: float) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._cap = folder, megabytes * 1e6
        own = sorted(file for file in folder.iterdir() if self._NAME.fullmatch(file.name))
        self._files = deque((file, file.stat().st_size) for file in own)
        self._size = sum(size for _, size in self._files)

    def save(self, event: Event) -> Path | None:
        if event.image is None or len(content := jpeg_bytes(event.image)) > self._cap:
            return None
        about = re.sub(r"\W+", "_", f"{event.record['camera'][-30:]} {event.record['state'][:20]}")
        file = (
            self._folder
            / f"event-{datetime.now(UTC):%Y%m%dT%H%M%S%f}-{about}-{uuid.uuid4().hex[:6]}.jpg"
        )
        try:
            while self._size + len(content) > self._cap:
                oldest, size = self._files.popleft()
                self._size -= size
                oldest.unlink(missing_ok=True)
            write_bytes(file, content)
        except OSError as error:  # a full disk must not end the alarms
            log.warning("The event's frame was not saved: %s", error.strerror)
            return None
        self._files.append((file, len(content)))
        self._size += len(content)
        return file
