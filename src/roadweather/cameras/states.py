"""From a camera's verdicts, one by one, to a state that changes only for good reason.

Time is in seconds on any clock. `pace` is the time between a camera's pictures.
"""

import math
from collections import Counter
from typing import NamedTuple

from roadweather.schema.event import NO_SIGNAL, UNCERTAIN
from roadweather.schema.prediction import Answer

_AGREEMENT = 0.8
_LEAST_VOTES = 3
_MARGIN = 0.15  # a state is kept at this much less confidence than it took to enter it
_CERTAIN = 0.99
_SLOW = 10.0  # seconds between pictures, from which waiting for more of them costs too much
_RARE = 5 * 60.0  # and from which an alarm does not wait even for a second one
_PATIENCE = 20 * 60.0


class _Vote(NamedTuple):
    time: float
    label: str
    confidence: float
    bar: float
    """The confidence that it needs to start a state."""


class StateTracker:
    """A new state needs 80% of the verdicts over `hold`, so a lorry or an odd frame does nothing.

    Where pictures are few, one that lasts for `hold` can decide alone. The state `alarm` is quick
    to come and slow to go, so that one spell of it is one event.
    """

    __slots__ = (
        "_alarm",
        "_bar",
        "_began",
        "_first",
        "_hold",
        "_run",
        "_supported",
        "_votes",
        "confidence",
        "state",
    )

    def __init__(self, hold: float, min_confidence: float, alarm: str | None = None) -> None:
        self.state: str | None = None
        self.confidence: float | None = None
        self._hold, self._bar, self._alarm = hold, min_confidence, alarm
        self._votes: list[_Vote] = []
        # When the votes began, the state began, a vote last supported the state, and the latest
        # run of sure votes for one label began.
        self._first = self._began = self._supported = self._run = 0.0

    @property
    def is_pending(self) -> bool:
        """Whether the latest picture speaks for another state, so that a second look may help."""
        if not self._votes or (latest := self._votes[-1]).label == self.state:
            return False
        return latest.confidence >= latest.bar or self.state in (None, NO_SIGNAL)

    def update(
        self,
        answer: Answer | None,
        now: float,
        pace: float,
        is_twilight: bool = False,
        is_paced: bool = True,
    ) -> None:
        """A new picture. None, or an unusable one, counts toward `no_signal`.

        Unless `is_paced`, `pace` is a guess, and the picture may be gone in a moment.
        """
        if answer is None or answer.label is None:
            vote = _Vote(now, NO_SIGNAL, 1.0, 0.0)
        else:
            is_suspect = is_twilight and answer.label == self._alarm
            bar = max(self._bar, _CERTAIN) if is_suspect else self._bar
            vote = _Vote(now, answer.label, answer.confidence or 0, bar)
        self._add(vote, pace)
        is_full = now - self._first + 1.5 * pace > self._hold
        if len(self._votes) >= _LEAST_VOTES and (is_full or self._is_open):
            self._count(now, pace, may_doubt=is_full)
        # A slow camera's picture will last for `hold`. An unusable one gets a second look.
        will_last = is_paced and vote.label != NO_SIGNAL
        has_lasted = now > self._run and now - self._run >= self._hold
        if pace >= max(self._hold, _SLOW) and (will_last or has_lasted):
            self._trust_latest(now, pace)

    def repeat(self, now: float, pace: float) -> None:
        """The camera still shows its latest picture, which has had its vote."""
        if not self._votes:
            return
        if self._supports(self._votes[-1]):
            self._supported = now
        # A first state takes no longer than three verdicts would.
        wait = min(self._hold, (_LEAST_VOTES - 1) * pace) if self._is_open else self._hold
        if now - self._run >= wait:
            self._trust_latest(now, pace)

    def lose_signal(self) -> None:
        self._votes.clear()
        self.state, self.confidence = NO_SIGNAL, None

    def finish(self) -> None:
        """A clip too short to settle gets the state of what there is."""
        if self.state is None and self._votes:
            self._count(self._votes[-1].time, 0, may_doubt=True)

    @property
    def _is_open(self) -> bool:
        """Whether there is no state to defend."""
        return self.state in (None, NO_SIGNAL)

    def _add(self, vote: _Vote, pace: float) -> None:
        votes, now = self._votes, vote.time
        if votes and votes[-1].label == NO_SIGNAL == self.state != vote.label:
            votes.clear()
        if not votes:
            self._first = now
        is_same = votes and votes[-1].label == vote.label
        if not (is_same and all(each.confidence >= each.bar for each in (votes[-1], vote))):
            self._run = now
        votes.append(vote)
        while len(votes) > _LEAST_VOTES and now - votes[0].time + pace / 2 > self._hold:
            del votes[0]
        if self._supports(vote):
            self._supported = now

    def _supports(self, vote: _Vote) -> bool:
        return vote.label == self.state and vote.confidence >= self._bar - _MARGIN

    def _count(self, now: float, pace: float, may_doubt: bool) -> None:
        label, count = Counter(vote.label for vote in self._votes).most_common(1)[0]
        agreeing = [vote for vote in self._votes if vote.label == label]
        confidence = sum(vote.confidence for vote in agreeing) / count
        needed = math.ceil(_AGREEMENT * len(self._votes))
        if count >= needed and sum(vote.confidence - vote.bar for vote in agreeing) >= 0:
            self._enter(label, confidence, now)
        elif may_doubt and sum(map(self._supports, self._votes)) <= len(self._votes) - needed:
            lingers = not self._is_open and (self.state == self._alarm or pace >= _SLOW)
            if not lingers or now - self._supported >= self._patience:
                self._enter(UNCERTAIN, None if label == NO_SIGNAL else confidence, now)

    def _trust_latest(self, now: float, pace: float) -> None:
        """Decide by the latest picture, which has lasted for `hold`."""
        _, label, confidence, bar = self._votes[-1]
        unseen, two_pictures = now - self._supported, min(2 * pace, _PATIENCE)
        if confidence < bar:
            if self._is_open or unseen >= max(self._patience, two_pictures):
                self._enter(UNCERTAIN, confidence, now)
            return
        if label == self._alarm:
            is_due = pace >= _RARE or now - self._run >= pace / 2
        else:
            is_due = unseen >= min(self._patience, two_pictures)
        if is_due or self._is_open or label == self.state or confidence >= _CERTAIN:
            self._enter(label, confidence, now)

    @property
    def _patience(self) -> float:
        """How long the state outlasts weak evidence: half as long as it was seen, up to a limit."""
        return min(_PATIENCE, (self._supported - self._began) / 2)

    def _enter(self, state: str, confidence: float | None, now: float) -> None:
        if state != self.state:
            self.state, self._began, self._supported = state, now, now
        self.confidence = None if confidence is None or state == NO_SIGNAL else round(confidence, 3)
