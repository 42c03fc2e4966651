"""Labelled photos as people keep them: in class folders, or listed in a table."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from roadweather.core.errors import InputError
from roadweather.core.files import find_images, is_litter
from roadweather.core.label_table import read_label_table
from roadweather.core.names import SPLITS, SYNONYMS, normalise

_CONDITIONS = {name for group in SYNONYMS for name in group} | {"wet", "dry", "icy"}


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    label: str | None = None
    split: str | None = None
    group: str | None = None
    """Photos of one group, such as a camera, stay on one side of a split."""


def read_samples(
    source: Path, group_level: int | None = None, labelled: bool = True
) -> list[Sample]:
    """The photos in a folder or label table. `group_level` counts folders from 1, splits aside."""
    if source.is_file():
        samples = [Sample(*row) for row in read_label_table(source, labelled)]
    elif not source.is_dir():
        raise InputError(f"{source} does not exist")
    else:
        samples = list(_read_folders(source, group_level))
    if not samples:
        raise InputError(f"{source} holds no photos")
    if labelled and not any(sample.label for sample in samples):
        raise InputError(f"{source} has no labels: use a folder for each class, or a label table")
    return samples


def _read_folders(root: Path, group_level: int | None) -> Iterator[Sample]:
    found = [
        (path, *_separate_split(path.parts[len(root.parts) : -1])) for path in find_images(root)
    ]
    places = {folders for _, _, folders in found if folders}
    class_level = _class_level(places, group_level)
    # Folders above the classes, such as cameras or days, are groups.
    above = (at + 1 for at in range(class_level - 1) if len({place[at] for place in places}) > 1)
    group_level = group_level or next(above, None)
    for path, split, folders in found:
        label, group = (
            folders[level - 1] if level and level <= len(folders) else None
            for level in (class_level, group_level)
        )
        yield Sample(path, label and normalise(label), split, group)


def _separate_split(folders: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    for level, name in enumerate(folders):
        if split := SPLITS.get(name.strip().lower()):
            return split, folders[:level] + folders[level + 1 :]
    return None, folders


def _class_level(places: set[tuple[str, ...]], group_level: int | None) -> int:
    """The first folder level that names road conditions; failing that, the first that varies."""
    levels = [
        (level, {normalise(name) for name in names})
        for level, names in enumerate(zip(*places, strict=False), start=1)
        if level != group_level
    ]
    conditions = (level for level, names in levels if names & _CONDITIONS)
    varying = (level for level, names in levels if len(names) > 1)
    return next(conditions, None) or next(varying, 2 if group_level == 1 else 1)


def empty_class_folders(root: Path, samples: list[Sample]) -> list[Path]:
    """Folders beside the class folders, of a class that has no photo anywhere."""
    labels = {sample.label for sample in samples}
    places = {(sample.path.parent, sample.label) for sample in samples}
    parents = {
        folder.parent
        for place, label in places
        for folder in (place, *place.parents)
        if normalise(folder.name) == label and folder.parent.is_relative_to(root)
    }
    return sorted(
        folder
        for parent in parents
        for folder in parent.iterdir()
        if folder.is_dir()
        and not is_litter(folder.name)
        and normalise(folder.name) not in labels
        and not any(find_images(folder))
    )
