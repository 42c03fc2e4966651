"""The result for one picture."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self, TypedDict, cast

import numpy as np

from roadweather.schema.bands import judge_bands
from roadweather.schema.heads import Head, Quantity
from roadweather.schema.text import three_digits

type Status = Literal["ok", "uncertain", "unusable", "error"]


class Block(dict[str, Any]):
    """`row`, `column`, and either `label` with each sought class's probability, or `value`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class AnswerRow(TypedDict, total=False):
    """A quantity with a unit repeats `value` under that name, such as `metres`."""

    label: str | None
    confidence: float | None
    probabilities: dict[str, float]
    status: Status
    blocks: list[dict[str, Any]]
    value: float | None
    low: float | None
    high: float | None


class Row(AnswerRow, total=False):
    """What `predict` and `serve` give for a photo."""

    path: str | None
    heads: dict[str, AnswerRow]
    error: str


@dataclass(frozen=True)
class Answer:
    """What one head says."""

    status: Status
    label: str | None = None
    """A choice's best guess or a quantity's band, when the status is `ok` or `uncertain`."""
    confidence: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    blocks: tuple[Block, ...] = ()
    """In reading order, for a head by block."""
    value: float | None = None
    """A quantity's estimate, with an 80% interval from `low` to `high`."""
    low: float | None = None
    high: float | None = None
    unit: str | None = None
    """The value can also be read under this name, as in `answer.metres`."""

    def __getattr__(self, name: str) -> float | None:
        if name != self.unit:
            raise AttributeError(name)
        return self.value

    @classmethod
    def of(cls, head: Head, outputs: np.ndarray, quorum: int | None = None) -> Self:
        """From the model's outputs for one frame: (blocks, classes) or (blocks, 3)."""
        verdict = (head.vote(outputs, quorum) if head.grid else outputs[0]).tolist()
        blocks = _blocks(head, outputs)
        if isinstance(head, Quantity):
            value, low, high = map(_six_digits, verdict)
            if not head.edges:
                return cls("ok", None, None, {}, blocks, value, low, high, head.unit)
            band, chances, is_sure = judge_bands(head, value, low, high)
            status: Status = "ok" if is_sure else "uncertain"
            return cls(status, band, chances[band], chances, blocks, value, low, high, head.unit)
        confidence = max(verdict)
        return cls(
            "ok" if confidence >= head.min_confidence else "uncertain",
            head.classes[verdict.index(confidence)],
            round(confidence, 5),
            {name: round(value, 5) for name, value in zip(head.classes, verdict, strict=True)},
            blocks,
        )

    @classmethod
    def withheld(cls, head: Head, status: Status) -> Self:
        """For a picture that cannot be judged."""
        return cls(status, unit=head.unit if isinstance(head, Quantity) else None)

    def to_dict(self) -> AnswerRow:
        row: dict[str, Any] = {
            "label": self.label,
            "confidence": self.confidence,
            "probabilities": self.probabilities,
            "status": self.status,
        }
        if self.blocks:
            row["blocks"] = list(self.blocks)
        if self.value is not None:
            row |= {"value": self.value, "low": self.low, "high": self.high}
            if self.unit:
                row[self.unit] = self.value
        return cast(AnswerRow, row)

    @property
    def caption(self) -> str:
        if self.value is not None:
            value, low, high = map(three_digits, (self.value, self.low, self.high))
            return f"{value}{f' {self.unit}' if self.unit else ''} ({low} to {high})"
        if self.label is None:
            return self.status
        return f"{self.label} {self.confidence:.0%}" + " (uncertain)" * (self.status == "uncertain")

    @property
    def shares(self) -> list[float]:
        """For each block of a choice, the probability that it is not background."""
        sought = list(self.probabilities)[1:] if self.value is None else []
        return [sum(block[name] for name in sought) for block in self.blocks if sought]


@dataclass(frozen=True, kw_only=True)
class Prediction(Answer):
    """The first head's answer, and every head's by name."""

    path: str | None = None
    heads: dict[str, Answer] = field(default_factory=dict)
    error: str | None = None
    """Why the status is `error` or `unusable`."""

    def to_dict(self) -> Row:
        row: Row = {"path": self.path, **super().to_dict()}
        row["heads"] = {name: answer.to_dict() for name, answer in self.heads.items()}
        if self.error:
            row["error"] = self.error
        return row

    @property
    def caption(self) -> str:
        if self.error:
            return f"{self.status}, {self.error}"
        if len(self.heads) < 2:
            return super().caption
        return ", ".join(f"{name}: {answer.caption}" for name, answer in self.heads.items())

    @property
    def shares(self) -> list[float]:
        """Of the first head that has any."""
        return next(filter(None, (answer.shares for answer in self.heads.values())), [])


def _blocks(head: Head, outputs: np.ndarray) -> tuple[Block, ...]:
    if not head.grid:
        return ()
    blocks = []
    for number, values in enumerate(outputs.tolist()):
        block = Block(row=number // head.grid, column=number % head.grid)
        if isinstance(head, Quantity):
            block["value"] = _six_digits(values[0])
        else:
            block["label"] = head.classes[values.index(max(values))]
            for at in range(1, len(values)):
                block[head.classes[at]] = round(values[at], 5)
        blocks.append(block)
    return tuple(blocks)


def _six_digits(value: float) -> float:
    return float(f"{value:.6g}")
