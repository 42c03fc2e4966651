"""The checked `data.*` keys. conf/data/ gives their values and says what they mean."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from roadweather.core.errors import InputError
from roadweather.core.names import normalise

FogStyle = Literal["paper", "realistic"]
Chance = Annotated[float, Field(ge=0, le=1)]
Share = Annotated[float, Field(gt=0, lt=1)]
Side = Annotated[int, Field(ge=16, le=2048)]
CropShare = Annotated[float, Field(gt=0.1, le=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Extra(_Strict):
    """More photos to train on, in a folder or table."""

    root: Path
    label: str | None = None
    """One label for all of them. `unknown` teaches the model to be uncertain."""
    val_share: Annotated[float, Field(ge=0, lt=1)] = 0.1
    repeat: PositiveInt = 1


class Settings(_Strict):
    root: Path | None
    name: str | None
    demo: bool
    scenes: Annotated[int, Field(ge=4)]
    frame_size: Side
    batch_size: Annotated[int, Field(ge=2)]
    augment: bool
    crop: tuple[CropShare, CropShare]
    camera_effects: Chance
    val_share: Share
    test_share: Share
    split_seed: NonNegativeInt
    extra: list[Extra]
    class_map: dict[Annotated[str, AfterValidator(normalise)], str]
    commercial_only: bool
    skip_unreadable: bool
    score_limit: PositiveInt | None
    workers: NonNegativeInt | None


class FolderSettings(Settings):
    image_size: Side
    classes: list[str] | None
    group_level: PositiveInt | None
    balance: bool
    fog_twins: Chance
    backdrops: Chance = 0.0


class FogSettings(Settings):
    blocks: Literal[1, 4, 9, 16]
    block_size: Side
    quorum: PositiveInt | None
    fog: FogStyle
    partial: Chance
    twins: bool
    one_pass: bool

    @model_validator(mode="after")
    def _check_quorum(self) -> Self:
        if self.quorum and self.quorum > self.blocks:
            raise ValueError(f"quorum={self.quorum} is more than blocks={self.blocks}")
        return self


def require_root(settings: Settings) -> Path:
    if settings.root is None:
        raise InputError("data.root must name a folder of class folders, or a label table")
    if not settings.root.exists():
        raise InputError(
            f"no data at {settings.root}: get the open stand-in with `make data` "
            "(`roadweather data`), or set data.root or ROADWEATHER_DATA. data=demo needs none."
        )
    return settings.root
