"""The model card, which travels inside every checkpoint and ONNX file."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from roadweather.core.errors import InputError
from roadweather.core.files import check_format

FORMAT_VERSION = 1
METADATA_KEY = "roadweather_card"


@dataclass(frozen=True)
class Card:
    classes: list[str]
    frame_size: int
    """Photos are squeezed to a square of this side, which is the model's input."""
    block_size: int
    """The side at which a block enters the network. Weather has one block."""
    network: dict[str, Any]
    task: str = "weather"
    grid: int = 1
    quorum: int = 1
    one_pass: bool = False
    """The network sees the whole frame and answers for all blocks at once."""
    temperature: float = 1.0
    fog_bias: float = 0.0
    """Added to the logit of `foggy`, which moves the threshold. Both are applied by the model."""
    min_confidence: float = 0.0
    """A verdict below it is `uncertain`."""
    precision: str = "fp32"
    """`fp16`: half-size weights, computed in bf16 where a CPU has it. `int8`: quantised."""
    dataset: dict[str, str] = field(default_factory=dict)
    scores: dict[str, float | None] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_dict(cls, stored: object, origin: object) -> Self:
        values = dict(stored) if isinstance(stored, dict) else {}
        check_format(values.pop("format_version", None), FORMAT_VERSION, origin)
        try:
            return cls(**values)
        except TypeError:
            raise InputError(f"{origin} has a damaged model card") from None
