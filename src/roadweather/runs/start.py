"""What a run takes from the model that `init` names."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

import torch

from roadweather.data.base import PhotoDataModule
from roadweather.runs.assembly import build_data, build_network
from roadweather.runs.folder import RunFolder
from roadweather.runs.model_files import SHIPPED, weights_file
from roadweather.runs.settings import RunSettings
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.storage import read_json, write_json
from roadweather.training.finetune import accuracy_before, copy_weights, read_source
from roadweather.training.modules import HeadsModule

_SPLIT_KEYS = ("split_seed", "val_share", "test_share", "group_level", "commercial_only")


@dataclass
class Origin:
    """The run folder keeps it, so that resuming does not need the starting model."""

    trained_on: str = ""
    scores: dict[str, float] = field(default_factory=dict)


def begin(settings: RunSettings, module: HeadsModule, data: PhotoDataModule[Any]) -> Origin:
    """Give the module its starting weights."""
    if not settings.init:
        return Origin()
    file = weights_file(settings.init)
    card, weights = read_source(file)
    copy_weights(card, weights, module.model, file)
    origin = Origin(card.trained_on or _trained_on(card, settings))
    test = data.partition.unseen(origin.trained_on.split()).get("test")
    if test and card.classes:
        with torch.random.fork_rng([]):
            source = HeadsModule(build_network(settings.model, card, download=False), card.heads)
        source.model.follow(card)
        source.model.load_weights(weights, file)
        before = accuracy_before(card, data.card, source.answer(data.scoring_loader(test)))
        origin.scores = {} if before is None else {"before/accuracy": before}
    return origin


def apply(origin: Origin, module: HeadsModule, data: PhotoDataModule[Any]) -> None:
    data.partition.leave_out(origin.trained_on.split())
    module.model.update_card(trained_on=origin.trained_on)


def remember(origin: Origin, folder: RunFolder) -> None:
    if origin != Origin():
        write_json(folder.origin_file, asdict(origin))
    else:  # it may be left from a run that failed before its first epoch
        folder.origin_file.unlink(missing_ok=True)


def recall(folder: RunFolder) -> Origin:
    try:
        return Origin(**read_json(folder.origin_file)) if folder.origin_file.exists() else Origin()
    except TypeError:
        raise InputError(f"{folder.origin_file} is damaged") from None


def _trained_on(card: Card, settings: RunSettings) -> str:
    """A card that does not list its photos still says how it split them, if they are these."""
    if settings.init in SHIPPED or "split_seed" not in settings.data:
        return ""
    split = {key: card.config[f"data.{key}"] for key in _SPLIT_KEYS if f"data.{key}" in card.config}
    with suppress(InputError):
        data = build_data(settings.data | split | {"rules": 1}, 0)
        if data.card.dataset["hash"] == card.dataset.get("hash"):
            return " ".join(sorted(data.partition.marks()))
    return ""
