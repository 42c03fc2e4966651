"""The result for one picture."""

from dataclasses import dataclass, field
from typing import Any, Literal

from PIL import Image

from roadweather.core.drawing import annotate

Status = Literal["ok", "uncertain", "unusable", "error"]


@dataclass(frozen=True, slots=True)
class Block:
    row: int
    column: int
    label: str
    foggy: float
    """The probability of fog in this block."""


@dataclass(frozen=True, slots=True)
class Prediction:
    path: str | None
    status: Status
    label: str | None = None
    """The best guess when the status is `ok` or `uncertain`."""
    confidence: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict)
    blocks: tuple[Block, ...] = ()
    """In reading order, for fog models."""
    error: str | None = None
    """Why the status is `error` or `unusable`."""

    def to_dict(self) -> dict[str, Any]:
        """The prediction row of `predict` and `serve`."""
        row: dict[str, Any] = {
            "path": self.path,
            "label": self.label,
            "confidence": self.confidence,
            "probabilities": self.probabilities,
            "status": self.status,
        }
        if self.blocks:
            row["blocks"] = [
                {
                    "row": block.row,
                    "column": block.column,
                    "label": block.label,
                    "foggy": block.foggy,
                }
                for block in self.blocks
            ]
        if self.error:
            row["error"] = self.error
        return row

    @property
    def caption(self) -> str:
        if self.label is None:
            return self.status
        return f"{self.label} {self.confidence:.0%}" + " (uncertain)" * (self.status == "uncertain")

    def draw(self, image: Image.Image) -> Image.Image:
        """A copy of `image` with the verdict and the block grid."""
        return annotate(image, self.caption, [block.foggy for block in self.blocks])
