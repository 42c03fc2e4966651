"""Passing the cameras' events on."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from roadweather.schema.event import Event
from roadweather.schema.status import FleetStatus, SinkStatus
from roadweather.sinks.frames import FrameArchive
from roadweather.sinks.history import History
from roadweather.sinks.webhook import Webhook


class CameraMemory:
    def __init__(self) -> None:
        self._stored: dict[str, dict[str, Any]] = {}

    def recall(self, camera: str) -> dict[str, Any] | None:
        return self._stored.get(camera)

    def remember(self, camera: str, stored: dict[str, Any]) -> None:
        self._stored[camera] = stored


class Sinks:
    def __init__(
        self,
        *,
        state: Path | None = None,
        is_live: bool = True,
        webhook: str | None = None,
        mqtt: str | None = None,
        save_frames: Path | None = None,
        max_megabytes: float = 500,
        history_days: float = 90,
        history_megabytes: float = 2000,
    ) -> None:
        self.history, self.memory = History(), CameraMemory()
        self._webhook = Webhook(webhook) if webhook else None
        self._archive = FrameArchive(save_frames, max_megabytes) if save_frames else None
        self._subscribers: list[Callable[[dict[str, Any]], None]] = []

    def emit(self, event: Event) -> None:
        saved = self._archive.save(event) if self._archive else None
        record = event.record | ({"frame": str(saved)} if saved else {})
        self.history.kept.append(event)
        print(json.dumps(record), flush=True)
        if self._webhook:
            self._webhook.send(record)
        for callback in list(self._subscribers):
            callback(record)

    def set_cameras(self, status: FleetStatus) -> None:
        pass

    def set_rules(self, raw: list[dict[str, Any]]) -> None:
        pass

    def subscribe(self, callback: Callable[[dict[str, Any]], None]) -> Callable[[], None]:
        self._subscribers.append(callback)
        return lambda: self._subscribers.remove(callback)

    def statuses(self) -> list[SinkStatus]:
        return []

    def close(self) -> bool:
        if self._webhook:
            self._webhook.close()
        return True
