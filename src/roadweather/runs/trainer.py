"""The Trainer of a run: the user's arguments and callbacks, and ours beside them."""

import sys
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import ProgressBar, TQDMProgressBar
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import MisconfigurationException

from roadweather.runs.settings import RunSettings
from roadweather.runs.targets import build, members
from roadweather.schema.errors import InputError, checking
from roadweather.training.callbacks import KeepProgress, RefitSchedule, SeedEachEpoch, StopOnNaN
from roadweather.training.checkpoints import AtomicCheckpointIO
from roadweather.training.machine import best_precision, share_cores

_POSITIVE = (
    "max_epochs",
    "max_steps",
    *(f"limit_{name}_batches" for name in ("train", "val", "test")),
)
_LOG_EVERY = 50


def build_trainer(
    settings: RunSettings, progress: KeepProgress, folder: Path, steps: int, gpu: int | None
) -> Trainer:
    """`steps` are those of an epoch. The loggers come later, once the folder is the run's."""
    options = _checked_options(settings.trainer)
    own = [build(node, key) for key, node in members(settings.callbacks, "callbacks").items()]
    own += _as_list(options.pop("callbacks", []))
    if strangers := [each for each in own if not isinstance(each, Callback)]:
        raise InputError(f"{type(strangers[0]).__name__} is not a pytorch_lightning.Callback")
    if options.pop("enable_progress_bar", True) and not _has_bar(own):
        # Away from a terminal, a line for each epoch stands in for the bar.
        progress.announce = not sys.stdout.isatty()
        own += [] if progress.announce else [TQDMProgressBar()]
    plugins = [AtomicCheckpointIO(), *_as_list(options.pop("plugins", []))]
    if options.get("num_nodes", 1) == 1:  # there, submitit owns Slurm's signals and requeueing
        plugins.append(LightningEnvironment())

    device = _device_type(options.get("accelerator", "auto"))
    if gpu is not None and device == "cuda" and options.get("devices") == 1:
        options["devices"] = [gpu]
    options.setdefault("precision", best_precision(device))
    options.setdefault("log_every_n_steps", max(1, min(_LOG_EVERY, steps)))
    options.setdefault("default_root_dir", folder / "lightning")
    ours = [SeedEachEpoch(settings.seed), StopOnNaN(), RefitSchedule()]
    options |= {"callbacks": [*ours, *own, progress], "plugins": plugins, "logger": False}
    try:
        with checking("trainer"):
            trainer = Trainer(enable_progress_bar=_has_bar(own), **options)
    except MisconfigurationException as error:
        raise InputError(f"trainer: {error}") from None
    share_cores(trainer.num_devices)
    return trainer


def _checked_options(node: dict[str, Any]) -> dict[str, Any]:
    options = {key: _built(value, key) for key, value in node.items() if value is not None}
    for key in _POSITIVE:
        if not (isinstance(value := options.get(key, 1), int | float) and value > 0):
            raise InputError(f"trainer.{key}={value}: should be a number above 0")
    if str(options.get("precision")) in ("16-true", "bf16-true", "64-true", "64"):
        raise InputError("trainer.precision should be 32-true, bf16-mixed or 16-mixed")
    return options


def _built(value: Any, key: str) -> Any:
    if isinstance(value, list):
        return [_built(each, key) for each in value]
    is_target = isinstance(value, dict) and "_target_" in value
    return build(value, f"trainer.{key}") if is_target else value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _has_bar(callbacks: list[Any]) -> bool:
    return any(isinstance(each, ProgressBar) for each in callbacks)


def _device_type(accelerator: object) -> str:
    if accelerator in ("auto", "gpu"):
        return "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
    return "cpu" if accelerator == "cuda" and not torch.cuda.is_available() else str(accelerator)
