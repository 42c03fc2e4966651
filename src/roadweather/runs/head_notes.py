"""Sentences on what became of a starting model's heads and classes."""

from collections.abc import Iterable

from roadweather.data.finetuning import FineTuningDataModule
from roadweather.schema.card import Card
from roadweather.schema.heads import Head
from roadweather.schema.names import find_class
from roadweather.training.finetune import source_head

_FEW_CAMERAS = 5


def kept_notes(source: Card, data: FineTuningDataModule) -> list[str]:
    plan, train, notes = data.plan, data.partition.train, []
    for at, head in enumerate(plan.heads):
        if head.name in plan.new:
            old = next((each for each in source.heads if each.name == head.name), None)
            lost = _listed(_missing(old, head) if old else [])
            notes.append(f"The head {head.name} is new" + f", and lacks {lost}" * bool(lost) + ".")
        elif head.name in plan.taught:
            shown = {photo.labels[at] for photo in train}
            kept = _listed(name for name in getattr(head, "classes", []) if name not in shown)
            notes.append(
                f"The head {head.name} learnt from your photos"
                + f", and also keeps {kept}" * bool(kept)
                + "."
            )
    if untouched := _listed(head.name for head in plan.heads if head.name not in plan.taught):
        notes.append(f"Kept as they were: {untouched}.")
    if not source.memory and plan.taught.keys() - plan.new:
        notes.append(
            "The starting model has no memory of its training photos, so it was only nudged; "
            "init=road and newer runs can learn more."
        )
    held = {photo.group for photo in data.partition.placed()} - {photo.group for photo in train}
    if 0 < len(cameras := sorted(filter(None, held))) <= _FEW_CAMERAS:
        notes.append(
            f"Held out, so not learnt from: {_listed(cameras)}. A split column can choose others."
        )
    return notes


def dropped_notes(source: Card, card: Card, only: str | None) -> list[str]:
    """Of a run that trains the whole network, and so has only the heads of its data."""
    followed = {source_head(source, head, only).name: head for head in reversed(card.heads)}
    dropped = [
        name
        for old in source.heads
        for name in (_missing(old, followed[old.name]) if old.name in followed else [old.name])
        if only in (None, old.name)
    ]
    return [f"Dropped, as your labels lack them: {_listed(dropped)}."] * bool(dropped)


def _missing(old: Head, new: Head) -> list[str]:
    classes = getattr(new, "classes", [])
    return [name for name in getattr(old, "classes", []) if not find_class(name, classes)]


def _listed(names: Iterable[str]) -> str:
    return ", ".join(names)
