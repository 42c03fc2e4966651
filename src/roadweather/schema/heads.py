"""A head is one question that a model answers, for the frame or for each block of a grid."""

from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise

import numpy as np

INTERVAL = 0.8
"""The share of true values that a quantity's interval is calibrated to hold."""


@dataclass(frozen=True)
class _Head:
    name: str
    _: KW_ONLY
    grid: int | None = None
    """Blocks along each side of the frame, or None for one answer about the whole of it."""

    @property
    def blocks(self) -> int:
        return (self.grid or 1) ** 2


@dataclass(frozen=True)
class Choice(_Head):
    """One of several classes. By block, the first is the background, such as `clear`."""

    classes: list[str]
    _: KW_ONLY
    quorum: int = 1
    """How many blocks must show a class before the frame has it."""
    temperature: float = 1.0
    offsets: list[float] = field(default_factory=list)
    """Added to the classes' logits, which moves the thresholds between them."""
    min_confidence: float = 0.0
    """A verdict below it is `uncertain`."""
    screens: bool = False
    """Whether any class but the first makes the picture unusable for the other heads."""

    @property
    def width(self) -> int:
        return len(self.classes)

    @property
    def labels(self) -> list[str]:
        """What an answer can be called."""
        return self.classes

    @property
    def sought(self) -> list[str]:
        """The classes that a head by block looks for."""
        return self.classes[1:] if self.grid else []

    def vote(self, probabilities: np.ndarray, quorum: int | None = None) -> np.ndarray:
        """(..., blocks, classes) to the frame's probabilities (..., classes).

        The frame has a class as surely as its `quorum`-th surest block. It therefore passes a
        threshold exactly when `quorum` blocks do, and keeps a confidence that can be calibrated.
        """
        if probabilities.shape[-2] == 1:
            return probabilities[..., 0, :]
        sought = np.sort(probabilities[..., 1:], axis=-2)[..., -(quorum or self.quorum), :]
        total = sought.sum(axis=-1, keepdims=True)  # over 1 if blocks show different classes
        return np.concatenate([(1 - total).clip(0), sought / total.clip(1)], axis=-1)


@dataclass(frozen=True, kw_only=True)
class Quantity(_Head):
    """A number with an interval. The network learns (value - centre) / spread."""

    centre: float = 0.0
    spread: float = 1.0
    log: bool = False
    """Whether it learns the logarithm, so that errors count as ratios."""
    signed: bool = True
    """False for one that is never negative."""
    margin: float = 0.0
    """Half the interval's width, in spreads."""
    adaptive: bool = False
    """Whether a second output, the logarithm of the expected error, scales each frame's margin."""
    unit: str | None = None
    """A row repeats the value under this name, such as `metres`."""
    edges: list[float] = field(default_factory=list)
    """Ascending. They cut the scale into bands, of which a row's label names one."""

    @property
    def width(self) -> int:
        return 1 + self.adaptive

    @property
    def labels(self) -> list[str]:
        """Without bands, an answer is only a number."""
        return self.bands

    @property
    def bands(self) -> list[str]:
        """Such as `under_200`, `200_1000` and `over_1000`. An edge belongs to the band above it."""
        names = [f"{edge:g}" for edge in self.edges]
        between = [f"{low}_{high}" for low, high in pairwise(names)]
        return [f"under_{names[0]}", *between, f"over_{names[-1]}"] if names else []

    def vote(self, estimates: np.ndarray, quorum: int | None = None) -> np.ndarray:
        """(..., blocks, 3) to the frame's value, low and high: those of the median block."""
        return np.median(estimates, axis=-2)


type Head = Choice | Quantity


def block_boxes(width: int, height: int, grid: int) -> list[tuple[int, int, int, int]]:
    """(left, top, right, bottom) of each block in reading order. They tile the frame."""
    columns = [round(width * step / grid) for step in range(grid + 1)]
    rows = [round(height * step / grid) for step in range(grid + 1)]
    return [
        (left, top, right, bottom)
        for top, bottom in pairwise(rows)
        for left, right in pairwise(columns)
    ]


def majority(blocks: int) -> int:
    """The quorum at which a tie goes to the sought class."""
    return (blocks + 1) // 2
