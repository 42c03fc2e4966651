"""From a camera's verdicts, one by one, to a state that changes only for good reason."""

import math
from collections import Counter, deque

import numpy as np
from PIL import Image

from roadweather.schema.prediction import Answer

NO_SIGNAL, UNCERTAIN = "no_signal", "uncertain"
_AGREEMENT = 0.8
_FIRST_SAMPLES = 3
_MARGIN = 0.15  # a state is kept at this much less confidence than it took to enter it


class StateTracker:
    """A new state needs 80% of a window of verdicts, so a lorry or an odd frame changes nothing."""

    def __init__(self, window: int, min_confidence: float) -> None:
        self.state: str | None = None
        self.confidence: float | None = None
        self._min_confidence = min_confidence
        self._length = max(_FIRST_SAMPLES, window)
        self._recent: deque[tuple[str, float]] = deque(maxlen=self._length)

    def update(self, prediction: Answer | None) -> None:
        """None, or an unusable frame, counts toward `no_signal`."""
        if prediction is None or prediction.label is None:
            self._recent.append((NO_SIGNAL, 1.0))
        elif self.state == NO_SIGNAL and self._recent and self._recent[-1][0] == NO_SIGNAL:
            self._recent = deque([(prediction.label, prediction.confidence or 0)], self._length)
        else:
            self._recent.append((prediction.label, prediction.confidence or 0))
        is_full = len(self._recent) == self._length
        if is_full or (self.state in (None, NO_SIGNAL) and len(self._recent) >= _FIRST_SAMPLES):
            self._decide(is_full)

    def lose_signal(self) -> None:
        self._recent.clear()
        self.state, self.confidence = NO_SIGNAL, None

    def finish(self) -> None:
        """A clip too short to settle gets the state of what there is."""
        if self.state is None and self._recent:
            self._decide(may_doubt=True)

    def _decide(self, may_doubt: bool) -> None:
        leader, votes = Counter(label for label, _ in self._recent).most_common(1)[0]
        confidence = sum(value for label, value in self._recent if label == leader) / votes
        needed = math.ceil(_AGREEMENT * len(self._recent))
        support = sum(
            label == self.state and value >= self._min_confidence - _MARGIN
            for label, value in self._recent
        )
        if votes >= needed and confidence >= self._min_confidence:
            self.state, self.confidence = (
                leader,
                None if leader == NO_SIGNAL else round(confidence, 3),
            )
        elif may_doubt and support <= len(self._recent) - needed:
            self.state, self.confidence = (
                UNCERTAIN,
                None if leader == NO_SIGNAL else round(confidence, 3),
            )


class FreezeDetector:
    """Tells how long the picture has stood still, apart from what re-encoding it changes."""

    def __init__(self) -> None:
        self._anchor: np.ndarray | None = None
        self._since = 0.0

    def still_for(self, image: Image.Image, now: float) -> float:
        small = np.asarray(
            image.resize((256, 256), Image.Resampling.NEAREST).convert("L"), np.int16
        )
        if self._anchor is not None:
            change = np.abs(small - self._anchor)
            if change.mean() < 0.5 and change.max() < 24:
                return now - self._since
        self._anchor, self._since = small, now
        return 0.0
