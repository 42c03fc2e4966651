"""Deciding who is told of what, and keeping it until they have it. It is the clerk's alone."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from roadweather.schema.event import Event
from roadweather.schema.status import CameraStatus, seconds_of
from roadweather.sinks.alarms import Alarms
from roadweather.sinks.courier import Courier
from roadweather.sinks.ledger import Ledger
from roadweather.sinks.notices import Notices
from roadweather.sinks.outbox import Outbox
from roadweather.sinks.rules import Rule
from roadweather.sinks.state_folder import Salt
from roadweather.sinks.target import Message, Target


class Dispatch:
    """`listeners` get every event. Replays have a ledger of their own if they may leave nothing."""

    def __init__(
        self,
        live: Ledger,
        replays: Ledger,
        listeners: list[Target],
        courier: Callable[[], Courier],
        notices: Notices,
    ) -> None:
        self._live, self._replays, self._courier, self._notices = live, replays, courier, notices
        self.ledgers = [live] if live is replays else [live, replays]
        self.outboxes: list[Outbox] = []
        """Replaced whole, so that other threads can read it."""
        folder = live.database.folder
        self._salt = folder.salt if folder else Salt()
        self._listeners = {self._salt.key(target.identity): target for target in listeners}
        self._told = {
            (note.get("target"), note.get("camera"), note.get("head")): note.get("state")
            for note in (live.told.load() if listeners else [])
            if note.get("target") in self._listeners
        }
        self._live_alarms = Alarms(live.alarms, partial(self._tell, live))
        self._replay_alarms = Alarms(None, partial(self._tell, replays))
        self._ended: dict[str, float] = {}
        self._replayed: list[CameraStatus] = []

    def configure(self, rules: list[Rule], cameras: list[CameraStatus]) -> None:
        targets = dict(self._listeners)
        audience: dict[tuple[Rule, str], None] = {}
        for rule in rules:
            for target in rule.targets:
                targets.setdefault(key := self._salt.key(target.identity), target)
                audience[rule, key] = None
        for ledger in self.ledgers:
            self._set_targets(ledger, targets)
        self.outboxes = [box for ledger in self.ledgers for box in ledger.outboxes.values()]
        self._replayed = [camera for camera in cameras if not camera.is_live]
        groups = {camera.name: camera.group for camera in cameras}
        for alarms in (self._live_alarms, self._replay_alarms):
            alarms.configure(list(audience), groups)

    def note_ends(self, is_last: bool) -> None:
        """A replay's last state lasted until its last picture. Call it before taking events."""
        self._ended = {
            camera.name: seconds_of(when)
            for camera in self._replayed
            if (camera.has_ended or is_last) and (when := camera.picture_time) is not None
        }

    def see(self, event: Event, message: Message) -> None:
        record, ledger = event.record, self._live if event.is_live else self._replays
        for key in self._listeners:
            if not event.is_live or self._is_news(key, record):
                ledger.outboxes[key].add(message)
        if event.is_live:
            # A camera's own clock may be wrong.
            self._live_alarms.see(record, time.time())
        else:
            self._replay_alarms.see(record, seconds_of(record["time"]))
        ledger.recorder.waiting.append(event)

    def store(self, is_last: bool) -> None:
        now = time.time()
        self._live_alarms.tick(lambda _: now)
        self._replay_alarms.tick(self._ended.get)
        if self._live.is_new():
            self._live_alarms.store_again()
            for place, state in self._told.items():
                self._note_told(place, state)
            for outbox in self._live.outboxes.values():
                outbox.store_again()
        for ledger in self.ledgers:
            ledger.write(is_last)

    def send(self) -> None:
        for outbox in self.outboxes:
            if outbox.refill():
                self._courier().wake(outbox)

    def _is_news(self, key: str, record: dict[str, Any]) -> bool:
        """Each target has its own last state: another program's webhook may not have heard it."""
        place, state = (key, record["camera"], record["model"]), record["state"]
        is_unchanged = record.get("previous") is None and self._told.get(place) == state
        self._told[place] = state
        self._note_told(place, state)
        return not is_unchanged

    def _note_told(self, place: tuple[Any, ...], state: Any) -> None:
        note = dict(zip(("target", "camera", "head", "state"), (*place, state), strict=True))
        self._live.told.put(note, *place)

    def _tell(self, ledger: Ledger, key: str, alert: dict[str, Any]) -> None:
        ledger.outboxes[key].add(Message.of(alert))

    def _set_targets(self, ledger: Ledger, targets: dict[str, Target]) -> None:
        for key, outbox in list(ledger.outboxes.items()):
            if key not in targets and not outbox.is_retired:
                outbox.is_retired = True
                outbox.release()
                if outbox.ready or outbox.backlog:
                    self._notices.say(
                        f"Warning: {outbox.target.name} was removed; its {outbox.backlog} unsent "
                        "alarms are kept until it is named again."
                    )
                self._courier().dismiss(outbox)
            elif key not in targets and not outbox.has_changes:
                del ledger.outboxes[key]
        for key, target in targets.items():
            if key not in ledger.outboxes:
                ledger.outboxes[key] = Outbox(ledger.database, key, target, self._notices)
            outbox = ledger.outboxes[key]
            outbox.target.name = outbox.problem.name = target.name
            if outbox.target.url != target.url:
                self._courier().change_target(outbox, target)
            if outbox.is_retired:
                outbox.is_retired = False
                self._courier().wake(outbox)
