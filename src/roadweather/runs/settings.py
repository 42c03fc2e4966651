"""The checked top-level keys of a run. conf/train.yaml says what they mean."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Calibration(_Strict):
    split: Literal["val", "val_real"] = "val"
    fit_threshold: bool = False
    balanced: list[str] = []
    answered: Annotated[float, Field(gt=0, le=1)] = 0.93


class Teacher(_Strict):
    name: str | None = None
    weight: Annotated[float, Field(ge=0, le=1)] = 0.5
    features: NonNegativeFloat = 0.0
    blends: Annotated[float, Field(ge=0, le=1)] = 0.0


class Upload(_Strict):
    photos: bool = False
    checkpoints: bool = False


class RunSettings(_Strict):
    """A key's default is what runs did before the key existed."""

    seed: Annotated[NonNegativeInt, Field(lt=2**32)] = 0
    init: str | None = None
    finetune: bool = False
    max_drift: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    pretrained: bool | None = None
    teacher: Teacher = Teacher()
    calibration: Calibration = Calibration()
    exact_scores: bool = True
    export: Literal["fp32", "fp16"] | None = "fp32"
    upload: Upload = Upload()
    profile: str | None = None
    timed_only: bool = False
    # The groups. Whatever a `_target_` names checks its own arguments.
    model: dict[str, Any]
    data: dict[str, Any]
    optimizer: dict[str, Any]
    trainer: dict[str, Any]
    schedule: dict[str, Any] | None = None
    loss: dict[str, Any] | None = None
    callbacks: dict[str, Any] | None = None
    logger: dict[str, Any] | None = None
    sweep: dict[str, Any] | None = None
    choices: dict[str, Any] = {}
