"""A setting takes effect or is refused. These keys depend on another one."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from pydantic_core import PydanticUndefined, to_jsonable_python

from roadweather.data.settings import BY_TARGET
from roadweather.runs.settings import RunSettings
from roadweather.schema.keys import is_under

type Flat = Mapping[str, Any]
NO_DEFAULT = object()
ONLY_LAST_LAYER = "recipe=finetune solves for the last layer; recipe=retrain trains the network"


class Condition(NamedTuple):
    keys: str
    """Separated by spaces. A group's name stands for all its keys."""
    switches: str
    """The keys that decide. Typing one may switch off what a recipe has set."""
    holds: Callable[[Flat], object]
    otherwise: str


def _is_set(key: str) -> Callable[[Flat], object]:
    return lambda config: any(value for name, value in config.items() if is_under(name, key))


def _is_finetuning(config: Flat) -> object:
    return config.get("finetune") and config.get("init")


CONDITIONS = (
    Condition(
        "teacher.weight teacher.features teacher.blends data.unlabelled",
        "teacher.name",
        _is_set("teacher.name"),
        "there is no teacher.name",
    ),
    Condition(
        "teacher.name",
        "teacher.weight",
        lambda config: (
            any(map(config.get, ("teacher.weight", "teacher.features", "data.unlabelled")))
            or config.get("data.stand_in") is False
        ),
        "teacher.weight and teacher.features are 0",
    ),
    Condition(
        "pretrained",
        "model init",
        lambda config: config.get("model.pretrained"),
        "this model has no pretrained weights, or starts from init; model=timm has them",
    ),
    Condition(
        "teacher.blends",
        "teacher.weight",
        lambda config: config.get("teacher.weight") or config.get("teacher.features"),
        "teacher.weight and teacher.features are 0",
    ),
    Condition(
        "calibration.balanced",
        "calibration.fit_threshold",
        _is_set("calibration.fit_threshold"),
        "calibration.fit_threshold is false",
    ),
    Condition("data.fresh", "data.variants", _is_set("data.variants"), "data.variants is null"),
    Condition(
        "data.fresh",
        "model",
        lambda config: not str(config.get("model._target_")).endswith(".SiglipNet"),
        "a frozen tower learns from the recurring frames; raise data.variants",
    ),
    Condition("finetune", "init", _is_set("init"), "there is no init to start from"),
    Condition("max_drift", "finetune init", _is_finetuning, "it is for recipe=finetune"),
    Condition(
        "optimizer schedule teacher data.unlabelled trainer.max_steps trainer.min_steps "
        "trainer.accumulate_grad_batches trainer.gradient_clip_val",
        "finetune",
        lambda config: not _is_finetuning(config),
        ONLY_LAST_LAYER,
    ),
    Condition(
        "data.crop",
        "data.augment",
        lambda config: config.get("data.augment", True),
        "data.augment is false",
    ),
    Condition(
        "data.scenes",
        "data.demo",
        lambda config: config.get("data.demo", True),
        "data.demo is false",
    ),
    Condition(
        "data.root",
        "data.demo",
        lambda config: not config.get("data.demo"),
        "the scenes are generated; use data=folder",
    ),
    Condition(
        "upload",
        "logger",
        lambda config: "wandb" in str(config.get("logger._target_")),
        "W&B is not among the loggers",
    ),
    Condition("trainer.log_every_n_steps", "logger", _is_set("logger"), "there is no logger"),
    Condition(
        "trainer.min_epochs trainer.min_steps",
        "callbacks",
        lambda config: any(
            _is_set(key)(config) for key in ("callbacks", "trainer.callbacks", "trainer.max_time")
        ),
        "nothing stops the run early",
    ),
    Condition("trainer.logger", "", lambda _: False, "logger= chooses the loggers"),
    Condition("trainer.limit_predict_batches", "", lambda _: False, "a run does not predict"),
    Condition(
        "optimizer schedule loss teacher callbacks",
        "model",
        lambda config: not str(config.get("model._target_")).endswith(".DarkChannel"),
        "this model has no weights to train",
    ),
)


def idle_keys(config: Flat) -> dict[str, Condition]:
    """The keys that have no effect in this config."""
    return {
        key: condition
        for condition in CONDITIONS
        if not condition.holds(config)
        for key in config
        if is_under(key, *condition.keys.split())
    }


def ignored(config: Flat, typed: Collection[str]) -> dict[str, str]:
    """What the user asked for in vain, and why. To switch off what is off anyway is harmless."""
    found = {}
    for key, condition in idle_keys(config).items():
        is_default = default_of(key, config) in (NO_DEFAULT, config[key])
        is_typed = key in typed or (key.endswith("_target_") and is_under(key, *typed))
        # The value is from a config file or a typed dict, and no typed switch explains it.
        is_switched = any(is_under(switch, *typed) for switch in condition.switches.split())
        is_stray = not (is_default or is_switched)
        if config[key] and (is_typed or is_stray):
            found[key.removesuffix("._target_")] = condition.otherwise
    if (
        "pretrained" in typed
        and config.get("pretrained") is False
        and config.get("model.pretrained")
    ):
        found["pretrained"] = "model.pretrained is true"
    return found


def default_of(key: str, config: Flat) -> Any:
    """Of one of our own keys, or `NO_DEFAULT`."""
    path = key.split(".")
    kind: Any = RunSettings
    if path[0] == "data":
        kind, path = BY_TARGET.get(config.get("data._target_", "")), path[1:]
    for name in path:
        if name not in getattr(kind, "model_fields", {}):
            return NO_DEFAULT
        field = kind.model_fields[name]
        kind = field.annotation
    return NO_DEFAULT if field.default is PydanticUndefined else to_jsonable_python(field.default)
