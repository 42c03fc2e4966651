"""The data and the module that a run's settings describe."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Trainer
from torch import nn

from roadweather.data.base import PhotoDataModule
from roadweather.data.finetuning import FineTuningDataModule
from roadweather.data.own import adapt
from roadweather.nets.network import is_ours, shape_arguments
from roadweather.runs.settings import Calibration, RunSettings
from roadweather.runs.targets import accepted, build, maker
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError, checking
from roadweather.schema.heads import Choice
from roadweather.schema.keys import flatten, is_under
from roadweather.training.callbacks import seed_generators
from roadweather.training.finetuning_module import FineTuningModule
from roadweather.training.losses import Criterion
from roadweather.training.modules import HeadsModule

_DEFAULT_DRIFT = RunSettings.model_fields["max_drift"].default


def build_data(node: Mapping[str, Any], seed: int) -> PhotoDataModule[Any]:
    seed_generators(0)  # a user's random split must not move with the run's seed
    data = adapt(build(node, "data"))
    data.seed = seed
    return data


def build_network(node: Mapping[str, Any], card: Card, download: bool) -> nn.Module:
    make = maker(
        {**node, "pretrained": False}
        if node.get("pretrained") and not download and is_ours(node)
        else node,
        "model",
    )
    shape = shape_arguments(make.func, card)
    if wrong := [key for key in shape if node.get(key, shape[key]) != shape[key]]:
        raise InputError(f"model.{wrong[0]} is set by the data, to {shape[wrong[0]]}")
    with checking("model"):
        network = make(**shape)
    if not isinstance(network, nn.Module):
        raise InputError(f"model._target_ must make a torch.nn.Module, not {type(network)}")
    return network


def build_module(
    settings: RunSettings, data: PhotoDataModule[Any], trainer: Trainer, download: bool
) -> HeadsModule:
    _check_heads(settings, data)
    seed_generators(settings.seed)
    network = build_network(settings.model, data.card, download)
    loss = build(settings.loss, "loss") if settings.loss else None
    if isinstance(data, FineTuningDataModule):
        module = _finetuning_module(settings, network, data, loss, trainer)
    else:
        module = _training_module(settings, network, data.card, loss, trainer)
    module.exact_scores = settings.exact_scores
    spec = settings.model if is_ours(settings.model) else {"_target_": settings.model["_target_"]}
    module.model.follow(replace(data.card, network=spec, config=_shareable(settings)))
    return module


def _finetuning_module(
    settings: RunSettings,
    network: nn.Module,
    data: FineTuningDataModule,
    loss: Criterion | None,
    trainer: Trainer,
) -> HeadsModule:
    if trainer.world_size > 1:
        raise InputError("recipe=finetune runs on one device; recipe=retrain can use several")
    return FineTuningModule(
        network,
        data.plan,
        max_drift=settings.max_drift,
        balance=data.settings.balance,
        recalibrate=settings.calibration != Calibration(),
        loss=loss,
    )


def _training_module(
    settings: RunSettings, network: nn.Module, card: Card, loss: Criterion | None, trainer: Trainer
) -> HeadsModule:
    make_optimizer = maker(_with_fused(settings.optimizer, trainer), "optimizer")
    schedule = dict(settings.schedule or {})
    interval = schedule.pop("interval", "step")
    if interval not in ("step", "epoch"):
        raise InputError(f"schedule.interval={interval}: should be step or epoch")

    def make_schedule(optimizer: torch.optim.Optimizer, length: int) -> Any:
        make = maker(schedule, "schedule")
        with checking("schedule"):
            return make(optimizer, **accepted(make, {"total_steps": length, "T_max": length}))

    with checking("optimizer"):  # now, so that a mistake leaves no folder
        trial = make_optimizer([torch.zeros(2, 2)])
    if schedule:
        make_schedule(trial, 100)
    return HeadsModule(
        network,
        card.heads,
        lr=settings.optimizer.get("lr"),
        optimizer=make_optimizer,
        schedule=make_schedule if schedule else None,
        schedule_interval=interval,
        loss=loss,
    )


def _with_fused(optimizer: dict[str, Any], trainer: Trainer) -> dict[str, Any]:
    """`fused: null` means wherever that is safe."""
    hindrance = None
    if trainer.gradient_clip_val:
        hindrance = "Lightning cannot clip a fused optimizer's gradients"
    elif trainer.precision == "16-mixed" and optimizer.get("momentum"):
        hindrance = "with a loss scaler, a skipped first step leaves its momentum uninitialised"
    if optimizer.get("fused") and hindrance:
        raise InputError(f"optimizer.fused=true is unsafe here: {hindrance}")
    is_automatic = optimizer.get("fused", False) is None
    return optimizer | ({"fused": not hindrance} if is_automatic else {})


def _check_heads(settings: RunSettings, data: PhotoDataModule[Any]) -> None:
    calibration, choices = (
        settings.calibration,
        [h for h in data.card.heads if isinstance(h, Choice)],
    )
    if isinstance(data, FineTuningDataModule):
        choices = [head for head in choices if head.name in data.plan.taught]
        if settings.max_drift != _DEFAULT_DRIFT and data.plan.new >= data.plan.taught.keys():
            raise InputError("max_drift would have no effect: every head that learns is new")
    if calibration.split not in data.partition.scored:
        raise InputError(f"calibration.split={calibration.split} needs data with real/val photos")
    if unknown := set(calibration.balanced) - {head.name for head in choices}:
        raise InputError(f"calibration.balanced names {min(unknown)}, which is no head of classes")
    if not choices and calibration != Calibration():
        raise InputError("calibration would have no effect: no head has classes")
    if not choices and "CrossEntropyLoss" not in (settings.loss or {}).get(
        "_target_", "CrossEntropyLoss"
    ):
        raise InputError("loss would have no effect: it is for classes, and no head has any")


def _shareable(settings: RunSettings) -> dict[str, Any]:
    """The config for the card. Models get passed on, so it names files without their folders."""

    def shortened(value: Any) -> Any:
        if isinstance(value, list | dict):
            return (
                [*map(shortened, value)]
                if isinstance(value, list)
                else {k: shortened(v) for k, v in value.items()}
            )
        return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value

    flat = flatten(settings.model_dump())
    return {
        key: shortened(value) for key, value in flat.items() if not is_under(key, "logger", "sweep")
    }
