"""Following one camera: from its readings to an event for each change of state."""

import asyncio
import logging
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from roadweather.cameras.camera import Camera
from roadweather.cameras.channels import Channel
from roadweather.cameras.judge import Judge, Verdict
from roadweather.cameras.memory import GAP, Diary, Memory
from roadweather.cameras.sources.feed import Feed
from roadweather.cameras.sources.readings import Picture, Trouble, Unchanged
from roadweather.schema.event import NO_SIGNAL, Event
from roadweather.schema.prediction import Answer
from roadweather.schema.status import CameraStatus, HeadStatus, When, seconds_of
from roadweather.schema.text import duration, printable

log = logging.getLogger(__name__)
# Public snapshot URLs often renew their picture only every few minutes.
_FROZEN_VIDEO, _FROZEN_SNAPSHOT = 30.0, 900.0
_HURRIES = 3  # in a row, which is enough for a vote


@dataclass(frozen=True)
class Moment:
    """One sample of a video file: each channel's answer and state."""

    seconds: float
    answers: Sequence[Answer | None]
    states: Sequence[str | None]


class CameraWatch:
    """One camera under its models. It lives on the event loop, and `Judge` in a worker thread."""

    def __init__(
        self,
        camera: Camera,
        channels: Sequence[Channel],
        emit: Callable[[Event], None],
        memory: Memory | None = None,
    ) -> None:
        self.camera, self.channels, self._emit = camera, channels, emit
        heads = {channel.name: HeadStatus(channel.head) for channel in channels}
        self.status = CameraStatus(camera.name, heads, is_live=camera.is_live)
        self.describe(camera)
        self.keeps_timeline = False
        self.timeline: list[Moment] = []
        self.on_recovery: Callable[[], None] | None = None
        """Called once, when the next picture has been dealt with."""
        self._trackers = [channel.tracker(camera) for channel in channels]
        self._judge = Judge(camera, channels)
        self._diary = Diary(memory, self.status, self._judge.normal)
        self._lived, self._is_video, self._hurries = 0.0, False, 0
        self._last_reason = "the picture is unusable"

    def describe(self, camera: Camera) -> None:
        """Take over the settings that have no effect on states."""
        self.camera, status = camera, self.status
        status.group, status.lat, status.lon = camera.group, camera.lat, camera.lon

    async def follow(self, feed: Feed, workers: Executor) -> None:
        """Until a recording ends. It raises InputError if that is unreadable."""
        self._diary.read()
        try:
            async for reading in feed:
                match reading:
                    case Picture():
                        await self._see(reading, feed, workers)
                    case Unchanged():
                        self._see_again(feed.pace)
                    case Trouble(reason):
                        self.lose_signal(reason)
                del reading  # or a waiting camera would hold on to a frame
        finally:
            self._diary.write()
            await feed.aclose()

    def lose_signal(self, reason: str, when: When | None = None) -> None:
        if self.camera.is_live and reason != self.status.reason:
            log.warning("%s: %s", printable(self.camera.name), printable(reason))
        self.status.reason = self._last_reason = reason
        for tracker, head in zip(self._trackers, self.status.heads.values(), strict=True):
            tracker.lose_signal()
            head.latest = None
        self._announce(datetime.now(UTC) if when is None else when)

    def finish(self) -> None:
        """A recording has ended."""
        for tracker in self._trackers:
            tracker.finish()
        if self.status.picture_time is not None:
            self._announce(self.status.picture_time)
        self.status.has_ended = True

    async def _see(self, picture: Picture, feed: Feed, workers: Executor) -> None:
        is_live, pace = self.camera.is_live, feed.pace
        now = time.monotonic() if is_live else seconds_of(picture.time)
        self._is_video = picture.is_video
        if not is_live:
            self._mind_gap(now, pace)
        limit = self._frozen_after(pace)
        loop = asyncio.get_running_loop()
        verdict = await loop.run_in_executor(workers, self._judge, picture, now, limit)
        self._lived = now - verdict.still_for
        self.status.picture = verdict.picture or self.status.picture
        if verdict.picture or not is_live:
            self.status.picture_time = picture.time
        when = datetime.now(UTC) if is_live else picture.time
        if verdict.still_for >= limit:
            self._freeze(limit, when)
        else:
            self._vote(verdict, now, pace)
            self._announce(when)
            self._hurries = self._hurries + 1 if any(t.is_pending for t in self._trackers) else 0
            if 0 < self._hurries <= _HURRIES:
                feed.hurry()
        self._diary.write_if_due()
        if recovered := self.on_recovery:
            self.on_recovery = None
            recovered()
        if self.keeps_timeline:
            states = [tracker.state for tracker in self._trackers]
            self.timeline.append(Moment(now, verdict.answers, states))

    def _vote(self, verdict: Verdict, now: float, pace: float) -> None:
        status = self.status
        # A still with a new time stamp has had its vote. Frames of quiet video look as alike.
        is_repeat = verdict.still_for > 0 and not self._is_video and not status.reason
        is_twilight = verdict.is_twilight and self.camera.min_confidence is None
        is_paced = pace <= 2 * self.camera.every or not self.camera.is_live
        status.verdicts += verdict.picture is not None
        status.reason, self._last_reason = verdict.reason, verdict.reason or self._last_reason
        for tracker, head, answer in zip(
            self._trackers, status.heads.values(), verdict.answers, strict=True
        ):
            if is_repeat and answer and head.latest and answer.label == head.latest.label:
                tracker.repeat(now, pace)
            else:
                tracker.update(answer, now, pace, is_twilight, is_paced)
            head.latest = answer

    def _see_again(self, pace: float) -> None:
        now, limit = time.monotonic(), self._frozen_after(pace)
        if now - self._lived >= limit:
            self._freeze(limit, datetime.now(UTC))
            return
        for tracker in self._trackers:
            tracker.repeat(now, pace)
        self._announce(datetime.now(UTC))

    def _frozen_after(self, pace: float) -> float:
        usual = _FROZEN_VIDEO if self._is_video else _FROZEN_SNAPSHOT
        return self.camera.frozen_after or max(usual, 3 * pace)

    def _freeze(self, limit: float, when: When) -> None:
        self.lose_signal(f"the picture is frozen: it has not changed for {duration(limit)}", when)

    def _mind_gap(self, now: float, pace: float) -> None:
        """A recording's states end with the last picture before a long gap."""
        last = self.status.picture_time
        if last is not None and (gap := now - seconds_of(last)) > max(GAP, 3 * pace):
            self.lose_signal(f"there is no picture for the next {duration(gap)}", last)

    def _announce(self, when: When) -> None:
        status, has_changed = self.status, False
        for channel, tracker in zip(self.channels, self._trackers, strict=True):
            head = status.heads[channel.name]
            head.confidence = tracker.confidence
            if (state := tracker.state) is None or state == head.state:
                continue
            record: dict[str, Any] = {
                "id": uuid.uuid4().hex,
                "camera": status.name,
                "model": channel.name,
                "time": _stamp(when),
                "previous": head.state,
                "state": state,
                "confidence": tracker.confidence,
            }
            if state == NO_SIGNAL:
                record["reason"] = self._last_reason
            elif head.latest:
                record |= channel.details(head.latest)
            head.since = self._diary.since(channel.name, state) or when
            head.state, has_changed = state, True
            status.events.append(record)
            self._emit(Event(record, status.picture, status.is_live))
        if has_changed:
            self._diary.write()


def _stamp(when: When) -> str | float:
    return when.isoformat(timespec="milliseconds") if isinstance(when, datetime) else round(when, 3)
