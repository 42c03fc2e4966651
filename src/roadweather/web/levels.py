"""How much attention a state needs. Only this file knows what the states mean for a road."""

from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from roadweather.schema.event import NO_SIGNAL, UNCERTAIN
from roadweather.schema.heads import Choice, Head
from roadweather.schema.names import find_class
from roadweather.schema.status import CameraStatus, When

type Level = Literal["alarm", "no_signal", "caution", "uncertain", "settling", "normal", "ended"]

LEVELS: tuple[Level, ...] = get_args(Level.__value__)
"""The worst comes first."""
_ALARMS, _CAUTIONS = ("foggy", "snowy", "icy", "ice"), ("rainy", "wet")
_ALARM_METRES, _CAUTION_METRES = 200, 1000


class Condition(NamedTuple):
    level: Level
    since: When | None


def level_of(head: Head, state: str | None) -> Level:
    if state is None:
        return "settling"
    if state == NO_SIGNAL:
        return "no_signal"
    if state == UNCERTAIN:
        # Doubt between day and night is no news.
        return "uncertain" if _matters(head) else "normal"
    if not isinstance(head, Choice):
        return _level_of_band(state) if head.name == "visibility" else "normal"
    level = _level_of_class(state)
    is_sought = bool(head.grid or head.screens) and state != head.classes[0]
    return "caution" if is_sought and level == "normal" else level


def condition_of(camera: CameraStatus) -> Condition:
    """The worst level among the heads. The states of a clip that has ended are in the past."""
    heads = [(level_of(each.head, each.state), each) for each in camera.heads.values()]
    worst: Level = min((level for level, _ in heads), key=LEVELS.index, default="settling")
    if camera.reason and (camera.has_ended or worst == "settling"):
        return Condition("no_signal", None)
    if camera.has_ended:
        return Condition("ended", None)
    dated = [
        (each.since, each.head) for at, each in heads if at == worst and each.since is not None
    ]
    if worst != "normal":
        return Condition(worst, min((since for since, _ in dated), default=None))
    # All is normal only since the last head became so. Nightfall does not count.
    changes = [since for since, head in dated if _matters(head)] or [since for since, _ in dated]
    return Condition(worst, max(changes, default=None))


def _matters(head: Head) -> bool:
    """Whether any of its answers needs attention."""
    return any(level_of(head, each) != "normal" for each in head.labels if each != UNCERTAIN)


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
