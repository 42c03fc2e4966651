"""From events and rules to alarms and all-clears."""

import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from roadweather.sinks.alarm import Alarm, likeness
from roadweather.sinks.notes import Notes
from roadweather.sinks.rules import Rule
from roadweather.sinks.wording import inert, title_and_body

type Place = tuple[str, str]
"""A camera and a head."""
type Audience = list[tuple[Rule, str]]
"""Each rule with the key of each of its targets."""


class Alarms:
    """A timer runs only once this run has seen the camera's state: the fog may have gone."""

    def __init__(self, notes: Notes | None, tell: Callable[[str, dict[str, Any]], None]) -> None:
        self._notes, self._tell = notes, tell
        self._audience: dict[str, Audience] = {}
        self._groups: Mapping[str, str | None] = {}
        self._latest: dict[Place, tuple[dict[str, Any], float]] = {}
        self._alarms: dict[Place, list[Alarm]] = defaultdict(list)
        self._timers: dict[Place, list[tuple[float, Alarm, Rule]]] = {}
        self._bound: set[Alarm] = set()
        now = time.time()
        for stored in notes.load() if notes else []:
            with suppress(TypeError):
                alarm = Alarm(**stored)
                # The clock may have been set back.
                alarm.since = alarm.since and min(alarm.since, now)
                alarm.told = alarm.told and min(alarm.told, now)
                self._alarms[alarm.camera, alarm.head].append(alarm)

    def configure(self, audience: Audience, groups: Mapping[str, str | None]) -> None:
        """`groups` has every camera. New rules take up the states that the cameras are in."""
        self._audience, self._groups = defaultdict(list), groups
        for rule, target in audience:
            self._audience[rule.head].append((rule, target))
        self._timers = {}
        for place, (record, now) in list(self._latest.items()):
            if place[0] in groups:
                self._judge(place, record, now)
            else:
                del self._latest[place]

    def see(self, record: dict[str, Any], now: float) -> None:
        place = record["camera"], record["model"]
        self._ring(place, now)
        self._latest[place] = record, now
        self._judge(place, record, now)
        self._ring(place, now)

    def tick(self, clock: Callable[[str], float | None]) -> None:
        """`clock` gives a camera's time."""
        for place in list(self._timers):
            if (now := clock(place[0])) is not None:
                self._ring(place, now)

    def store_again(self) -> None:
        for alarm in self._bound:
            self._store(alarm)

    def _judge(self, place: Place, record: dict[str, Any], now: float) -> None:
        timers = []
        for alarm, rule in self._bind(place):
            before, old_states = alarm.stored(), alarm.states
            key = alarm.key
            alarm.name = rule.name if rule.is_named else ""
            alarm.states, alarm.lasting = sorted(rule.states), rule.lasting
            if alarm.key != key and self._notes:
                self._notes.put(None, *key)
            if alarm.see(rule, record, now) and alarm.opened:
                # If it is the rule that changed, nothing has cleared.
                if rule.all_clear and record["state"] not in old_states:
                    self._send("all_clear", alarm, rule, record["time"], record["time"])
                alarm.opened = None
            is_quiet = alarm.told is not None and now < alarm.told + rule.quiet
            if alarm.opened or alarm.began is not None or is_quiet:
                self._bound.add(alarm)
                self._alarms[place].append(alarm)
                if alarm.stored() != before:
                    self._store(alarm)
            elif self._notes and (before["began"] is not None or before["told"] is not None):
                self._notes.put(None, *alarm.key)
            if (due := alarm.due(rule)) is not None:
                timers.append((due, alarm, rule))
        self._timers.pop(place, None)
        if timers:
            self._timers[place] = sorted(timers, key=lambda timer: timer[0])

    def _bind(self, place: Place) -> list[tuple[Alarm, Rule]]:
        """Take out the alarm of each rule and target. Those left may be another program's."""
        camera, head = place
        rules: dict[str, list[Rule]] = defaultdict(list)
        for rule, target in self._audience.get(head, ()):
            if rule.covers(camera, self._groups.get(camera)):
                rules[target].append(rule)
        held = self._alarms.pop(place, [])
        was_bound = self._bound.intersection(held)
        self._bound -= was_bound
        pairs = [
            (score, alarm, rule)
            for alarm in held
            for rule in rules.get(alarm.target, ())
            if (score := likeness(alarm, rule))
        ]
        found: dict[tuple[Rule, str], Alarm] = {}
        spare = dict.fromkeys(held)
        for _, alarm, rule in sorted(pairs, key=lambda pair: -pair[0]):
            if alarm in spare and (rule, alarm.target) not in found:
                found[rule, alarm.target] = alarm
                del spare[alarm]
        # One that a rule could take up later would pass for an alarm that was already told.
        stale = {alarm for _, alarm, _ in pairs}
        for alarm in spare:
            if alarm in stale or (alarm in was_bound and not alarm.opened):
                if self._notes:
                    self._notes.put(None, *alarm.key)
            else:
                self._alarms[place].append(alarm)
        return [
            (found.get((rule, target)) or _new_alarm(target, camera, rule), rule)
            for target, its_rules in rules.items()
            for rule in its_rules
        ]

    def _ring(self, place: Place, now: float) -> None:
        while (timers := self._timers.get(place)) and timers[0][0] <= now:
            due, alarm, rule = timers.pop(0)
            if not timers:
                del self._timers[place]
            record, seen = self._latest[place]
            when = record["time"]
            if due > seen:
                when = _iso(due) if isinstance(when, str) else round(due, 3)
            alarm.opened = self._send("alarm", alarm, rule, when, alarm.began)
            alarm.told = max(due, seen)
            self._store(alarm)

    def _send(self, kind: str, alarm: Alarm, rule: Rule, when: Any, since: Any) -> str:
        record, _ = self._latest[alarm.camera, alarm.head]
        own_id = uuid.uuid4().hex
        alert = record | {
            "id": own_id,
            "time": when,
            "alert": kind,
            "alarm": alarm.opened or own_id,
            "event": record["id"],
            "rule": rule.name,
            "group": self._groups.get(alarm.camera),
            "since": since,
        }
        self._tell(alarm.target, alert | {"text": inert(title_and_body(alert)[0])})
        return own_id

    def _store(self, alarm: Alarm) -> None:
        if self._notes:
            self._notes.put(alarm.stored(), *alarm.key)


def _new_alarm(target: str, camera: str, rule: Rule) -> Alarm:
    name = rule.name if rule.is_named else ""
    return Alarm(target, camera, rule.head, name, sorted(rule.states), rule.lasting)


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
