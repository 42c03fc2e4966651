"""What one target knows about one camera under one rule."""

from dataclasses import asdict, dataclass
from typing import Any

from roadweather.schema.event import NO_SIGNAL, UNCERTAIN
from roadweather.sinks.rules import Rule

_BLIND = frozenset({NO_SIGNAL, UNCERTAIN})


@dataclass(eq=False, slots=True)
class Alarm:
    """Times are seconds. The rule is described by value, so that an edited one finds its alarms."""

    target: str
    camera: str
    head: str
    name: str
    states: list[str]
    lasting: float
    began: str | float | None = None
    """The time of the event that began this spell."""
    since: float | None = None
    """When the timer last started, while it runs."""
    held: float = 0
    """How long the state had lasted before that."""
    opened: str | None = None
    """The id of the alert, until its all-clear."""
    told: float | None = None

    @property
    def key(self) -> tuple[Any, ...]:
        return self.target, self.camera, self.head, self.name, tuple(self.states), self.lasting

    def stored(self) -> dict[str, Any]:
        return asdict(self)

    def due(self, rule: Rule) -> float | None:
        """Quiet time only puts an alarm off: a spell that outlasts it is still told."""
        if self.since is None or self.opened:
            return None
        ripe = self.since + max(0, rule.lasting - self.held)
        return ripe if self.told is None else max(ripe, self.told + rule.quiet)

    def stop_timer(self) -> None:
        self.began, self.since, self.held = None, None, 0

    def see(self, rule: Rule, record: dict[str, Any], now: float) -> bool:
        """Whether the state ends the spell."""
        state = record["state"]
        if state in rule.states:
            if self.began is None:
                self.began = record["time"]
            if self.since is None:
                self.since = now
            return False
        # A camera that cannot tell has not seen the fog go. It has got its signal back, though.
        if state == NO_SIGNAL or (state == UNCERTAIN and not rule.states <= _BLIND):
            if self.since is not None:
                self.held, self.since = self.held + max(0, now - self.since), None
            return False
        self.stop_timer()
        return True


def likeness(alarm: Alarm, rule: Rule) -> int:
    """How surely an alarm is that of a rule, which may have been edited; 0 if it is not."""
    if rule.states.isdisjoint(alarm.states):
        return 0
    is_same_name = alarm.name == (rule.name if rule.is_named else "")
    is_same_spell = rule.states == set(alarm.states) and rule.lasting == alarm.lasting
    return 1 + is_same_spell + is_same_name * (2 if rule.is_named else is_same_spell * 2)
