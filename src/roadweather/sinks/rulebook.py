"""The rules in force, held against the cameras that run."""

import fnmatch
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

from roadweather.schema.errors import InputError
from roadweather.schema.event import NO_SIGNAL, UNCERTAIN
from roadweather.schema.heads import Choice
from roadweather.schema.secrets import masked
from roadweather.schema.status import FleetStatus
from roadweather.schema.text import printable
from roadweather.sinks.rules import Rule, read_rules

_GRACE = 5.0  # seconds in which the cameras of a reloaded list follow its rules

Unknown = Enum("Unknown", "CAMERA HEAD STATE")


@dataclass(frozen=True)
class Misfit:
    kind: Unknown
    text: str


class Rulebook:
    """Rules and cameras come in either order. New rules wait for the cameras that they name."""

    def __init__(self) -> None:
        self.current: tuple[list[Rule], FleetStatus | None] = [], None
        """Replaced whole, so that other threads can read it."""
        self._rules: list[Rule] = []
        self._waiting: list[Rule] | None = None
        self._has_rules = False
        self._complaint: tuple[str, float] | None = None

    @property
    def problem(self) -> str | None:
        text, start = self._complaint or (None, 0)
        return text if time.monotonic() >= start else None

    def set_rules(self, raw: list[dict[str, Any]]) -> None:
        rules, fleet = read_rules(raw), self.current[1]
        if fleet:
            self._refuse(rules, fleet, is_start=not self._has_rules)
        self._waiting, self._has_rules = rules, True
        if fleet:
            self._settle(fleet, _GRACE)

    def set_cameras(self, fleet: FleetStatus) -> None:
        if self._waiting and not self.current[1]:
            self._refuse(self._waiting, fleet, is_start=True)
        self._settle(fleet, 0)

    def _refuse(self, rules: list[Rule], fleet: FleetStatus, is_start: bool) -> None:
        for misfit in misfits(rules, fleet):
            if misfit.kind is Unknown.STATE or (is_start and _is_fatal(misfit, fleet)):
                raise InputError(misfit.text)

    def _settle(self, fleet: FleetStatus, grace: float) -> None:
        found = list(misfits(self._rules if self._waiting is None else self._waiting, fleet))
        text = found[0].text if found else None
        if self._waiting is not None:
            if fatal := [misfit for misfit in found if _is_fatal(misfit, fleet)]:
                text = f"the earlier rules stay in force: {fatal[0].text}"
            else:
                self._rules, self._waiting = self._waiting, None
        self._complaint = (text, time.monotonic() + grace) if text else None
        self.current = [rule.among(fleet.cameras) for rule in self._rules], fleet


def misfits(rules: list[Rule], fleet: FleetStatus) -> Iterator[Misfit]:
    for number, rule in enumerate(rules, 1):
        for kind, text in _misfits(rule.among(fleet.cameras), fleet):
            yield Misfit(kind, printable(f"alerts, rule {number}: {text}"))


def _is_fatal(misfit: Misfit, fleet: FleetStatus) -> bool:
    """The camera may be that of a bad row, which must not stop the others."""
    return misfit.kind is not Unknown.CAMERA or not fleet.problems


def _misfits(rule: Rule, fleet: FleetStatus) -> Iterator[tuple[Unknown, str]]:
    cameras, head = fleet.cameras, masked(rule.head)
    for name in sorted(rule.cameras - cameras.keys()):
        if not any(fnmatch.fnmatchcase(each, name) for each in cameras):
            yield Unknown.CAMERA, f"no camera is named '{masked(name)}'"
    if rule.groups:
        for group in sorted(rule.groups - {camera.group for camera in cameras.values()}):
            yield Unknown.CAMERA, f"no camera is in the group '{masked(group)}'"
    others: dict[str, None] = {}
    for camera in cameras.values():
        if not rule.covers(camera.name, camera.group):
            continue
        if status := camera.heads.get(rule.head):
            own = status.head.classes if isinstance(status.head, Choice) else status.head.bands
            states = [*own, UNCERTAIN, NO_SIGNAL]
            for state in sorted(rule.states.difference(states)):
                text = f"{head} has no state '{masked(state)}', only {', '.join(states)}"
                yield Unknown.STATE, text
            break
        others |= dict.fromkeys(camera.heads)
    else:
        if others:
            text = f"its cameras have no head '{head}', only {', '.join(others)}; see --model"
            yield Unknown.HEAD, text
    for name in sorted(rule.cameras & cameras.keys()):
        if cameras[name].heads and rule.head not in cameras[name].heads:
            yield Unknown.HEAD, f"the camera {name} has no head '{head}'"
