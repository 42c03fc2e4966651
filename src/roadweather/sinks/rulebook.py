"""The rules in force, held against the cameras that run."""

import fnmatch
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from roadweather.schema.errors import InputError
from roadweather.schema.event import NO_SIGNAL, UNCERTAIN
from roadweather.schema.secrets import masked
from roadweather.schema.status import CameraStatus, FleetStatus
from roadweather.schema.text import printable
from roadweather.sinks.rules import Rule, read_rules

_GRACE = 2.0  # seconds in which the rules of a reloaded list follow its cameras


@dataclass(frozen=True)
class Misfit:
    text: str
    is_absence: bool
    """Whether it is a camera or group that is unknown, rather than a head or state."""


class Rulebook:
    """Cameras are set first. Rules that they leave without a match stay, and are reported."""

    def __init__(self) -> None:
        self.current: tuple[list[Rule], FleetStatus | None] = [], None
        """Replaced whole, so that other threads can read it."""
        self._complaint: tuple[str, float] | None = None

    @property
    def problem(self) -> str | None:
        text, start = self._complaint or (None, 0)
        return text if time.monotonic() >= start else None

    def set_rules(self, raw: list[dict[str, Any]]) -> None:
        rules, fleet = read_rules(raw), self.current[1]
        if not fleet:
            self.current = rules, None
            return
        for misfit in misfits(rules, fleet):
            # The camera may be that of a bad row, which must not stop the others.
            if not (misfit.is_absence and fleet.problems):
                raise InputError(misfit.text)
        self._set(rules, fleet, 0)

    def set_cameras(self, fleet: FleetStatus) -> None:
        self._set(self.current[0], fleet, _GRACE)

    def _set(self, rules: list[Rule], fleet: FleetStatus, grace: float) -> None:
        misfit = next(misfits(rules, fleet), None)
        self._complaint = (misfit.text, time.monotonic() + grace) if misfit else None
        self.current = [rule.among(fleet.cameras) for rule in rules], fleet


def misfits(rules: list[Rule], fleet: FleetStatus) -> Iterator[Misfit]:
    for number, rule in enumerate(rules, 1):
        for is_absence, find in ((True, _absences), (False, _unknown_heads_and_states)):
            for text in find(rule.among(fleet.cameras), fleet.cameras):
                yield Misfit(printable(f"alerts, rule {number}: {text}"), is_absence)


def _absences(rule: Rule, cameras: dict[str, CameraStatus]) -> Iterator[str]:
    for name in sorted(rule.cameras - cameras.keys()):
        if not any(fnmatch.fnmatchcase(each, name) for each in cameras):
            yield f"no camera is named '{masked(name)}'"
    if rule.groups:
        for group in sorted(rule.groups - {camera.group for camera in cameras.values()}):
            yield f"no camera is in the group '{masked(group)}'"


def _unknown_heads_and_states(rule: Rule, cameras: dict[str, CameraStatus]) -> Iterator[str]:
    head = masked(rule.head)
    others: dict[str, None] = {}
    for camera in cameras.values():
        if not rule.covers(camera.name, camera.group):
            continue
        if status := camera.heads.get(rule.head):
            own = status.head.labels
            states = [*own, UNCERTAIN, NO_SIGNAL]
            for state in sorted(rule.states.difference(states)):
                yield f"{head} has no state '{masked(state)}', only {', '.join(states)}"
            break
        others |= dict.fromkeys(camera.heads)
    else:
        if others:
            yield f"its cameras have no head '{head}', only {', '.join(others)}; see --model"
    for name in sorted(rule.cameras & cameras.keys()):
        if cameras[name].heads and rule.head not in cameras[name].heads:
            yield f"the camera {name} has no head '{head}'"
