"""The checked top-level keys of a run. conf/train.yaml gives their values and meaning."""

import math
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
)


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Schedule(_Strict):
    kind: Literal["constant", "step", "one_cycle"]
    every: PositiveInt
    factor: PositiveFloat

    def rate_factor(self, step: int, total: int) -> float:
        if self.kind == "constant":
            return 1.0
        if self.kind == "step":
            return self.factor ** (step // self.every)
        rising = max(1, round(0.15 * total))
        if step < rising:
            return (step + 1) / rising
        return (1 + math.cos(math.pi * min(1, (step - rising) / max(1, total - rising)))) / 2


class Calibration(_Strict):
    split: Literal["val", "val_real"]
    fit_threshold: bool
    answered: Annotated[float, Field(gt=0, le=1)]


class Teacher(_Strict):
    name: str | None
    weight: Annotated[float, Field(ge=0, le=1)]
    features: NonNegativeFloat = 0.0


class Upload(_Strict):
    photos: bool
    checkpoints: bool


class RunSettings(_Strict):
    seed: Annotated[NonNegativeInt, Field(lt=2**32)]
    init: str | None
    schedule: Schedule
    label_smoothing: Annotated[float, Field(ge=0, lt=1)]
    teacher: Teacher
    calibration: Calibration
    exact_scores: bool
    export: Literal["fp32", "fp16"] | None
    upload: Upload
    profile: str | None
    timed_only: bool
    model: dict[str, Any]
    data: dict[str, Any]
    optimizer: dict[str, Any]
    trainer: dict[str, Any]
    logger: dict[str, Any]
    choices: dict[str, str | None]
    pretrained: bool = False
    sweep: dict[str, Any] | None = None
