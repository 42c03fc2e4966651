"""How much attention a state needs. Only this file knows what the states mean for a road."""

from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from roadweather.schema.event import NO_SIGNAL, UNCERTAIN
from roadweather.schema.heads import Choice, Head
from roadweather.schema.names import find_class
from roadweather.schema.status import CameraStatus

type Level = Literal["alarm", "no_signal", "caution", "uncertain", "settling", "normal", "ended"]

LEVELS: tuple[Level, ...] = get_args(Level.__value__)
"""The worst comes first."""
_ALARMS, _CAUTIONS = ("foggy", "snowy", "icy", "ice"), ("rainy", "wet")
_ALARM_METRES, _CAUTION_METRES = 200, 1000


class Condition(NamedTuple):
    level: Level
    cause: str | None
    """The head whose state gives that level."""


def states_of(head: Head) -> list[str]:
    return head.classes if isinstance(head, Choice) else head.bands


def level_of(head: Head, state: str | None) -> Level:
    if state is None:
        return "settling"
    if state == NO_SIGNAL:
        return "no_signal"
    if state == UNCERTAIN:
        # Doubt between day and night is no news.
        matters = any(level_of(head, each) != "normal" for each in _sure_states(head))
        return "uncertain" if matters else "normal"
    if not isinstance(head, Choice):
        return _level_of_band(state) if head.name == "visibility" else "normal"
    level = _level_of_class(state)
    is_sought = bool(head.grid or head.screens) and state != head.classes[0]
    return "caution" if is_sought and level == "normal" else level


def condition_of(camera: CameraStatus) -> Condition:
    """The worst level among the heads. The states of a clip that has ended are in the past."""
    found = (
        Condition(level_of(each.head, each.state), name) for name, each in camera.heads.items()
    )
    worst = min(
        found, key=lambda each: LEVELS.index(each.level), default=Condition("settling", None)
    )
    if camera.reason and (camera.has_ended or worst.level == "settling"):
        return Condition("no_signal", None)
    return Condition("ended", None) if camera.has_ended else worst


def _sure_states(head: Head) -> list[str]:
    return [state for state in states_of(head) if state != UNCERTAIN]


@lru_cache(1024)
def _level_of_class(name: str) -> Level:
    if find_class(name, _ALARMS):
        return "alarm"
    return "caution" if find_class(name, _CAUTIONS) else "normal"


@lru_cache(1024)
def _level_of_band(band: str) -> Level:
    """By the band's upper edge."""
    if band.startswith("over_"):
        return "normal"
    metres = float(band.rpartition("_")[2])
    if metres <= _ALARM_METRES:
        return "alarm"
    return "caution" if metres <= _CAUTION_METRES else "normal"
