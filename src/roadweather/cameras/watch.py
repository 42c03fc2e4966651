"""Following one camera: one decode for all models, and an event for each change of state."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from PIL import Image

from roadweather.cameras.camera_list import Camera
from roadweather.cameras.sources import Feed
from roadweather.cameras.states import NO_SIGNAL, FreezeDetector, StateTracker
from roadweather.inference.predictor import Predictor, predict_together
from roadweather.media.video import TIMEOUT, open_file, timed_frames, to_image
from roadweather.schema.bands import EVEN_ODDS
from roadweather.schema.errors import InputError
from roadweather.schema.event import Event
from roadweather.schema.heads import Choice, Head
from roadweather.schema.prediction import Answer

# Public snapshot URLs often renew their picture only every few minutes.
_FROZEN_VIDEO, _FROZEN_SNAPSHOT = 30.0, 900.0


@dataclass
class Channel:
    """One head of one model, whose state is a class or a band."""

    name: str
    predictor: Predictor
    head: Head
    tracker: StateTracker
    latest: Answer | None = None
    announced: str | None = None


@dataclass(frozen=True)
class Moment:
    """One sample of a video file: each channel's answer and state."""

    seconds: float
    answers: list[Answer | None]
    states: list[str | None]


class CameraWatch:
    """One camera under all models."""

    def __init__(
        self, camera: Camera, predictors: Sequence[Predictor], emit: Callable[[Event], None]
    ) -> None:
        self.camera, self.predictors, self._emit = camera, predictors, emit
        self.channels: list[Channel] = []
        for predictor in predictors:
            if not (heads := list(filter(states_of, predictor.card.heads))):
                raise InputError(f"{predictor.name} has no classes, which a camera's states need")
            for head in heads:
                self._add_channel(predictor, head)
        self.image: Image.Image | None = None
        self.events: deque[dict[str, Any]] = deque(maxlen=20)
        self.verdicts = 0
        self.timeline: list[Moment] = []
        self._freeze = FreezeDetector()

    def _add_channel(self, predictor: Predictor, head: Head) -> None:
        camera, name = self.camera, predictor.name
        if head.grid and (camera.quorum or 0) > head.blocks:
            raise InputError(f"camera {camera.name}: quorum is more than the model's blocks")
        if len(predictor.card.heads) > 1:
            taken = [each.name for each in self.channels] + [each.name for each in self.predictors]
            name = f"{name}:{head.name}" if head.name in taken else head.name
        bar = head.min_confidence if isinstance(head, Choice) else EVEN_ODDS
        bar = bar if camera.min_confidence is None else camera.min_confidence
        tracker = StateTracker(round(camera.hold / camera.every), bar)
        self.channels.append(Channel(name, predictor, head, tracker))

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
                answers = [channel.latest for channel in self.channels]
                self.timeline.append(Moment(seconds, answers, [c.announced for c in self.channels]))
        if seconds is None:
            raise InputError(f"{path} has no readable frame")
        for channel in self.channels:
            channel.tracker.finish()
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
        predictions = predict_together(self.predictors, image, self.camera.quorum)
        self.verdicts += 1
        for channel in self.channels:
            prediction = predictions[channel.predictor]
            is_only = len(prediction.heads) == 1
            channel.latest = prediction if is_only else prediction.heads[channel.head.name]
            channel.tracker.update(channel.latest)

    def _lose_signal(self) -> None:
        for channel in self.channels:
            channel.latest = None
            channel.tracker.lose_signal()

    def _announce(self, when: float | str) -> None:
        for channel in self.channels:
            tracker = channel.tracker
            if tracker.state == channel.announced:
                continue
            record: dict[str, Any] = {
                "camera": self.camera.name,
                "model": channel.name,
                "time": when,
                "previous": channel.announced,
                "state": tracker.state,
                "confidence": tracker.confidence,
            }
            if channel.latest and tracker.state != NO_SIGNAL:
                record |= _details(channel.head, channel.latest)
            channel.announced = tracker.state
            self.events.append(record)
            self._emit(Event(record, self.image))


def states_of(head: Head) -> list[str]:
    """Beside `uncertain` and `no_signal`. A quantity without bands has none."""
    return head.classes if isinstance(head, Choice) else head.bands


def _details(head: Head, answer: Answer) -> dict[str, Any]:
    """What an event tells of the latest frame: a quantity's value, or where a class was found."""
    if not isinstance(head, Choice):
        return {head.unit or "value": answer.value, "low": answer.low, "high": answer.high}
    if not (blocks := answer.blocks):
        return {}
    found = sum(block.label in head.sought for block in blocks)
    return {f"{head.name}_share": round(found / len(blocks), 3)} | {
        f"{name}_blocks": [[block.row, block.column] for block in blocks if block.label == name]
        for name in head.sought
    }


def crop_box(image: Image.Image, camera: Camera) -> tuple[int, int, int, int]:
    left, top, right, bottom = camera.crop or (0, 0, 1, 1)
    x, y = int(left * image.width), int(top * image.height)
    return x, y, max(x + 1, round(right * image.width)), max(y + 1, round(bottom * image.height))


def cropped(image: Image.Image, camera: Camera) -> Image.Image:
    return image.crop(crop_box(image, camera)) if camera.crop else image
