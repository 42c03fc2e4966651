"""The model card, which travels inside every checkpoint and ONNX file."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

from roadweather.schema import upgrades
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head, Quantity

METADATA_KEY = "roadweather_card"
_OF_FIRST_HEAD = ("classes", "quorum", "min_confidence")


@dataclass(frozen=True)
class Card:
    heads: list[Head]
    frame_size: int
    """Photos are squeezed to a square of this side, which is the model's input."""
    block_size: int
    """The side at which a block enters the network. Without a grid, the frame is one block."""
    one_pass: bool = False
    """The network sees the whole frame and answers for all blocks at once."""
    network: dict[str, Any] = field(default_factory=dict)
    """Its `_target_` and arguments."""
    calibrated: bool = False
    takes_pixels: bool = True
    """False if it learnt from images that were normalised in a way that the card cannot know."""
    precision: str = "fp32"
    """`fp16`: half-size weights, computed in bf16 where a CPU has it. `int8`: quantised."""
    dataset: dict[str, str] = field(default_factory=dict)
    trained_on: str = ""
    """Short hashes of the photos and cameras that the weights learnt from, separated by spaces."""
    memory: str = field(default="", repr=False)
    """What fine-tuning needs to keep the answers on those photos; see `training/memory.py`."""
    scores: dict[str, float | None] = field(default_factory=dict)
    config: dict[str, Any] = field(default_factory=dict)
    backbone: dict[str, str] = field(default_factory=dict)
    """Where one that is shipped apart comes from: the hub's `name`, `revision` and `sha256`."""

    @property
    def grid(self) -> int:
        """All heads by block share one."""
        return max(head.grid or 1 for head in self.heads)

    @property
    def input_size(self) -> int:
        """The side of the images that the network gets."""
        return self.block_size * (self.grid if self.one_pass else 1)

    @property
    def labels(self) -> list[str]:
        """What each of the network's outputs stands for: a class, or a quantity's name."""
        return [
            label
            for head in self.heads
            for label in getattr(head, "classes", [head.name, f"{head.name} error"][: head.width])
        ]

    @property
    def classes(self) -> list[str]:
        """Of the first head."""
        return getattr(self.heads[0], "classes", [])

    def to_dict(self) -> dict[str, Any]:
        stored = asdict(self)
        # Programs that know one answer only find the first head's fields at the top.
        first = {key: stored["heads"][0].get(key) for key in _OF_FIRST_HEAD}
        return {"format_version": upgrades.FORMAT_VERSION, **first, "grid": self.grid, **stored}

    @classmethod
    def from_dict(cls, stored: object, origin: object) -> Self:
        try:
            values = upgrades.card(stored, origin)
            values["heads"] = [
                Choice(**head) if "classes" in head else Quantity(**head)
                for head in values["heads"]
            ]
            repeated = ("format_version", "grid", *_OF_FIRST_HEAD)
            return cls(**{key: value for key, value in values.items() if key not in repeated})
        except TypeError, LookupError, AttributeError:
            raise InputError(f"{origin} has a damaged model card") from None
