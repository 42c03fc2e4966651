"""A folder with the frame behind each event."""

import re
import uuid
from collections import deque
from datetime import UTC, datetime
from pathlib import Path

from roadweather.schema.errors import InputError
from roadweather.schema.event import Event
from roadweather.schema.storage import write_bytes
from roadweather.sinks.notices import Notices, Problem


class FrameArchive:
    """The frame behind each event. Past the cap its own oldest files go, and no others."""

    _NAME = re.compile(r"event-\d{8}T\d{12}-.*-[0-9a-f]{6}\.jpg")

    def __init__(self, folder: Path, megabytes: float, notices: Notices) -> None:
        if not megabytes >= 0:
            raise InputError("--max-megabytes must be a number that is not negative")
        self.problem = Problem("frames", notices)
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._cap = folder, megabytes * 1e6
        own = sorted(file for file in folder.iterdir() if self._NAME.fullmatch(file.name))
        self._files = deque((file, file.stat().st_size) for file in own)
        self._size = sum(size for _, size in self._files)

    def save(self, event: Event) -> Path | None:
        if (content := event.picture) is None or len(content) > self._cap:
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
            self.problem.set(f"they are not saved: {error.strerror}")
            return None
        self.problem.clear()
        self._files.append((file, len(content)))
        self._size += len(content)
        return file
