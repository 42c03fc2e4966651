"""The checked `data.*` keys. conf/data/ says what they mean."""

import os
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

from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Quantity
from roadweather.schema.names import normalise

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
    """A key's default is what runs did before the key existed."""

    root: Path | None = None
    name: str | None = None
    demo: bool = False
    scenes: Annotated[int, Field(ge=4)] = 100
    frame_size: Side = 256
    batch_size: Annotated[int, Field(ge=2)] = 40
    augment: bool = True
    crop: tuple[CropShare, CropShare] = (0.875, 0.875)
    camera_effects: Chance = 0.0
    val_share: Share = 0.1
    test_share: Share = 0.2
    split_seed: NonNegativeInt = 0
    extra: list[Extra] = []
    unlabelled: Path | None = None
    class_map: dict[Annotated[str, AfterValidator(normalise)], str] = {}
    commercial_only: bool = False
    skip_unreadable: bool = False
    score_limit: PositiveInt | None = None
    workers: NonNegativeInt | None = None
    rules: Literal[1, 2] = 2
    """The format version whose reading of tables applies, so that a stored run keeps its split."""

    def refuse_unused(self, why: str, *keys: str) -> None:
        """For keys that turn out to have no effect on these photos."""
        for key in keys:
            if self.rules > 1 and getattr(self, key) != type(self).model_fields[key].default:
                raise InputError(f"data.{key} would have no effect: {why}")


class FolderSettings(Settings):
    image_size: Side = 224
    heads: list[str] | None = None
    classes: list[str] | None = None
    group_level: PositiveInt | None = None
    balance: bool = True
    fog_twins: Chance = 0.0
    backdrops: Chance = 0.0


class Weather4Settings(FolderSettings):
    root: Path | None = Field(default_factory=lambda: data_folder() / "weather4")
    classes: list[str] | None = ["foggy", "rainy", "snowy", "sunny"]
    balance: bool = False


class FineTuningSettings(FolderSettings):
    """A run fills these in from its starting model, and so resumes without it."""

    known_heads: list[Choice | Quantity]
    first_head: str | None = None
    one_pass: bool = False


class BlockSettings(Settings):
    blocks: Literal[1, 4, 9, 16] = 9
    block_size: Side = 85
    quorum: PositiveInt | None = None

    @model_validator(mode="after")
    def _check_quorum(self) -> Self:
        if self.quorum and self.quorum > self.blocks:
            raise ValueError(f"quorum={self.quorum} is more than blocks={self.blocks}")
        return self


class FogSettings(BlockSettings):
    root: Path | None = Field(default_factory=lambda: data_folder() / "fog")
    batch_size: Annotated[int, Field(ge=2)] = 64
    augment: bool = False
    fog: FogStyle = "paper"
    partial: Chance = 0.0
    twins: bool = True
    one_pass: bool = False


class BlockCropSettings(FogSettings):
    partial: Chance = 1.0
    quorum: PositiveInt | None = 1


class SceneSettings(BlockSettings):
    demo: bool = True
    frame_size: Side = 128
    block_size: Side = 32
    quorum: PositiveInt | None = 2


class Changes(_Strict):
    """The chance of each generated change, for a frame that it suits. A frame gets one at most."""

    card: Chance = 0.05
    obstruction: Chance = 0.04
    fog: Chance = 0.25
    bank: Chance = 0.06
    rain: Chance = 0.2
    snow: Chance = 0.2

    @model_validator(mode="after")
    def _check_sum(self) -> Self:
        if sum(self.model_dump().values()) > 1:
            raise ValueError("the chances add up to more than 1")
        return self


class RoadSettings(Settings):
    stand_in: bool = False
    block_size: Side = 64
    changes: Changes = Changes()
    veil: Chance = 0.2
    variants: PositiveInt | None = None
    fresh: Annotated[float, Field(ge=0, lt=1)] = 0.0


BY_TARGET: dict[str, type[Settings]] = {
    "roadweather.FolderDataModule": FolderSettings,
    "roadweather.Weather4DataModule": Weather4Settings,
    "roadweather.FineTuningDataModule": FineTuningSettings,
    "roadweather.SyntheticFogDataModule": FogSettings,
    "roadweather.BlockCropDataModule": BlockCropSettings,
    "roadweather.SceneDataModule": SceneSettings,
    "roadweather.RoadDataModule": RoadSettings,
}
"""For checking a config before torch takes seconds to load."""


def data_folder() -> Path:
    return Path(os.environ.get("ROADWEATHER_DATA", "data"))


def require_root(settings: Settings) -> Path:
    if settings.root is None:
        raise InputError("data.root must name a folder of class folders, or a label table")
    if not settings.root.exists():
        raise InputError(
            f"no data at {settings.root}: get the open stand-in with `make data` "
            "(`roadweather data`), or set data.root or ROADWEATHER_DATA. data=demo needs none."
        )
    return settings.root
