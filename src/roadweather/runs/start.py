"""What a run takes from the model that `init` names."""

from contextlib import suppress
from typing import Any

import torch

from roadweather.data.base import PhotoDataModule
from roadweather.data.finetuning import FineTuningDataModule
from roadweather.data.head_plan import HeadPlan
from roadweather.runs.assembly import build_data, build_network
from roadweather.runs.head_notes import dropped_notes, kept_notes
from roadweather.runs.model_files import SHIPPED, head_of, weights_file
from roadweather.runs.origin import Origin
from roadweather.runs.settings import RunSettings
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice
from roadweather.training.finetune import accuracy_before, copy_weights, read_source
from roadweather.training.modules import HeadsModule
from roadweather.training.scoring import Scored, flat_scores

_SPLIT_KEYS = ("split_seed", "val_share", "test_share", "group_level", "commercial_only")


def begin(settings: RunSettings, module: HeadsModule, data: PhotoDataModule[Any]) -> Origin:
    """Give the module its starting weights."""
    if not settings.init:
        return Origin()
    file = weights_file(settings.init)
    card, weights = read_source(file)
    is_finetuning = isinstance(data, FineTuningDataModule)
    only = head_of(settings.init) if len(data.card.heads) == 1 and not is_finetuning else None
    copy_weights(card, weights, module.model, file, only)
    origin = Origin(card.trained_on or _trained_on(card, settings))
    test = data.partition.unseen(origin.trained_on.split()).get("test")
    if isinstance(data, FineTuningDataModule):
        origin.memory, origin.notes = card.memory, kept_notes(card, data)
        if test:
            origin.scores = _known_scores(module.answer(data.scoring_loader(test)), data.plan)
        return origin
    origin.notes = dropped_notes(card, data.card, only)
    if test and card.classes:
        with torch.random.fork_rng([]):
            source = HeadsModule(build_network(settings.model, card, download=False), card.heads)
        source.model.follow(card)
        source.model.load_weights(weights, file)
        before = accuracy_before(card, data.card, source.answer(data.scoring_loader(test)), only)
        origin.scores = {} if before is None else {"before/accuracy": before}
    return origin


def apply(origin: Origin, module: HeadsModule, data: PhotoDataModule[Any]) -> None:
    data.partition.leave_out(origin.trained_on.split())
    module.model.update_card(trained_on=origin.trained_on, memory=origin.memory)


def _known_scores(scored: Scored, plan: HeadPlan) -> dict[str, float]:
    """Of the heads that the starting model has."""
    scores = flat_scores(scored, plan.heads)
    found: dict[str, float] = {}
    for at, head in enumerate(plan.heads):
        score = "accuracy" if isinstance(head, Choice) else "mean_error"
        keys = [f"{head.name}/{score}", *[score] * (at == 0)] * (head.name not in plan.new)
        found |= {f"before/{key}": scores[key] for key in keys if key in scores}
    return found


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
