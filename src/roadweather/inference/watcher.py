"""Following cameras: one decode for all models, and an event for each change of state."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from PIL import Image

from roadweather.core.errors import InputError
from roadweather.core.images import to_frame
from roadweather.core.parallel import usable_cores
from roadweather.inference.cameras import Camera
from roadweather.inference.live import Feed
from roadweather.inference.prediction import Prediction
from roadweather.inference.predictor import Predictor
from roadweather.inference.states import NO_SIGNAL, FreezeDetector, StateTracker
from roadweather.inference.video import TIMEOUT, open_file, timed_frames, to_image

# Public snapshot URLs often renew their picture only every few minutes.
_FROZEN_VIDEO, _FROZEN_SNAPSHOT = 30.0, 900.0


@dataclass(frozen=True)
class Event:
    record: dict[str, Any]
    """The JSON line."""
    image: Image.Image | None


@dataclass(frozen=True)
class Moment:
    """One sample of a video file: each model's verdict and state."""

    seconds: float
    predictions: list[Prediction | None]
    states: list[str | None]


class CameraWatch:
    """One camera under all models."""

    def __init__(
        self, camera: Camera, predictors: Sequence[Predictor], emit: Callable[[Event], None]
    ) -> None:
        self.camera, self.predictors, self._emit = camera, predictors, emit
        for predictor in predictors:
            if predictor.card.task == "fog" and (camera.quorum or 0) > predictor.card.grid**2:
                raise InputError(f"camera {camera.name}: quorum is more than the model's blocks")
        bars = [
            p.card.min_confidence if camera.min_confidence is None else camera.min_confidence
            for p in predictors
        ]
        self.trackers = [StateTracker(round(camera.hold / camera.every), bar) for bar in bars]
        self.image: Image.Image | None = None
        self.predictions: list[Prediction | None] = [None] * len(predictors)
        self.events: deque[dict[str, Any]] = deque(maxlen=20)
        self.verdicts = 0
        self.timeline: list[Moment] = []
        self._announced: list[str | None] = [None] * len(predictors)
        self._freeze = FreezeDetector()

    def follow_file(self, stop: threading.Event) -> None:
        path, seconds = Path(self.camera.source.get_secret_value()), None
        with open_file(path) as container:
            for seconds, frame in timed_frames(container, self.camera.every):
                if stop.is_set():
                    return
                self._see(
                    to_image(frame, full_size=self.camera.crop is not None), seconds, _FROZEN_VIDEO
                )
                self._announce(round(seconds, 3))
                self.timeline.append(Moment(seconds, self.predictions, list(self._announced)))
        if seconds is None:
            raise InputError(f"{path} has no readable frame")
        for tracker in self.trackers:
            tracker.finish()
        self._announce(round(seconds, 3))

    def follow_live(self, stop: threading.Event) -> None:
        feed = Feed(self.camera, stop)
        while not stop.is_set():
            image = feed.take(patience=TIMEOUT / 2 + 3 * self.camera.every)
            if image is None:
                self._lose_signal()
            else:
                self._see(
                    image, time.monotonic(), _FROZEN_SNAPSHOT if feed.is_snapshot else _FROZEN_VIDEO
                )
            self._announce(datetime.now(UTC).isoformat(timespec="milliseconds"))

    def _see(self, image: Image.Image, now: float, frozen_after: float) -> None:
        still_for = self._freeze.still_for(image, now)
        self.image = image = cropped(image, self.camera)
        if still_for >= (self.camera.frozen_after or max(frozen_after, 3 * self.camera.every)):
            self._lose_signal()
            return
        frames = {
            size: to_frame(image, size) for size in {p.card.frame_size for p in self.predictors}
        }
        self.predictions = [
            predictor.predict_frame(frames[predictor.card.frame_size], quorum=self.camera.quorum)
            for predictor in self.predictors
        ]
        self.verdicts += 1
        for tracker, prediction in zip(self.trackers, self.predictions, strict=True):
            tracker.update(prediction)

    def _lose_signal(self) -> None:
        self.predictions = [None] * len(self.predictors)
        for tracker in self.trackers:
            tracker.lose_signal()

    def _announce(self, when: float | str) -> None:
        for at, (predictor, tracker) in enumerate(zip(self.predictors, self.trackers, strict=True)):
            if tracker.state == self._announced[at]:
                continue
            record: dict[str, Any] = {
                "camera": self.camera.name,
                "model": predictor.name,
                "time": when,
                "previous": self._announced[at],
                "state": tracker.state,
                "confidence": tracker.confidence,
            }
            prediction = self.predictions[at]
            if prediction and prediction.blocks and tracker.state != NO_SIGNAL:
                foggy = [
                    [block.row, block.column]
                    for block in prediction.blocks
                    if block.label == "foggy"
                ]
                record |= {
                    "fog_share": round(len(foggy) / len(prediction.blocks), 3),
                    "foggy_blocks": foggy,
                }
            self._announced[at] = tracker.state
            self.events.append(record)
            self._emit(Event(record, self.image))


def crop_box(image: Image.Image, camera: Camera) -> tuple[int, int, int, int]:
    left, top, right, bottom = camera.crop or (0, 0, 1, 1)
    x, y = int(left * image.width), int(top * image.height)
    return x, y, max(x + 1, round(right * image.width)), max(y + 1, round(bottom * image.height))


def cropped(image: Image.Image, camera: Camera) -> Image.Image:
    return image.crop(crop_box(image, camera)) if camera.crop else image


class Watcher:
    """Each live camera has its own threads, so that none can stall another."""

    def __init__(self, cameras: Sequence[Camera], predictors: Sequence[Predictor]) -> None:
        self._messages: SimpleQueue[Event | Exception | None] = SimpleQueue()
        self.stop = threading.Event()
        self.watches = [CameraWatch(camera, predictors, self._messages.put) for camera in cameras]

    def run(self) -> Iterator[Event | InputError]:
        """Events and unreadable files, until all sources end or `close` is called."""
        files = ThreadPoolExecutor(usable_cores())
        for watch in self.watches:
            if watch.camera.is_live:
                threading.Thread(target=self._guard, args=[watch.follow_live], daemon=True).start()
            else:
                files.submit(self._guard, watch.follow_file)
        try:
            running = len(self.watches)
            while running and not self.stop.is_set():
                message = self._messages.get()
                if message is None:
                    running -= 1
                elif isinstance(message, Event | InputError):
                    yield message
                else:
                    raise message
        finally:
            self.stop.set()
            files.shutdown(cancel_futures=True)

    def close(self) -> None:
        self.stop.set()
        self._messages.put(None)

    def _guard(self, follow: Callable[[threading.Event], None]) -> None:
        try:
            follow(self.stop)
        except Exception as error:
            self._messages.put(error)
        self._messages.put(None)
