"""Labelled photos as people keep them: in class folders, or listed in a table."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from roadweather.media.finding import find_images, is_litter
from roadweather.media.label_cells import BLANKS, Label, read_column
from roadweather.media.label_table import Wanted, read_label_table
from roadweather.media.times import read_times, time_in_name
from roadweather.schema.errors import InputError
from roadweather.schema.names import CONDITIONS, SPLITS, normalise


@dataclass(frozen=True, slots=True)
class Sample:
    path: Path
    labels: tuple[Label, ...] = (None,)
    """One for each head."""
    split: str | None = None
    group: str | None = None
    """Photos of one group, such as a camera, stay on one side of a split."""
    time: datetime | None = None
    """Read only on request."""

    @property
    def label(self) -> Label:
        return self.labels[0]

    @property
    def camera(self) -> str | None:
        """The group in one spelling, for matching it across sets."""
        return self.group and normalise(self.group)

    @property
    def is_labelled(self) -> bool:
        return any(label is not None for label in self.labels)

    def labelled(self, *labels: Label) -> Self:
        return replace(self, labels=labels)


def read_samples(
    source: Path,
    group_level: int | None = None,
    wanted: Wanted = Wanted(),  # noqa: B008 (it is frozen)
    classes: Collection[str] = (),
) -> list[Sample]:
    """The photos in a folder or label table, in the order of their paths.

    `group_level` counts folders from 1, splits aside. `classes` are labels that the user has named
    as such, whatever they look like.
    """
    if source.is_file():
        if group_level and not wanted.lenient:
            raise InputError(f"a group level is for folders; give {source} a column `camera`")
        samples = _read_table(source, wanted, classes)
    elif not source.is_dir():
        raise InputError(f"{source} does not exist")
    elif wanted.where:
        raise InputError(f"only rows of a label table can be selected, and {source} is a folder")
    else:
        samples = list(_read_folders(source, group_level))
    if not samples and wanted.where:
        terms = (f"{name}={' or '.join(values)}" for name, values in wanted.where.items())
        raise InputError(f"{source} has no row with {' and '.join(terms)}")
    if not samples:
        raise InputError(f"{source} holds no photos")
    if group_level and not wanted.lenient and not any(sample.group for sample in samples):
        raise InputError(f"{source} has no folders at the group level {group_level}")
    if wanted.required and not any(sample.is_labelled for sample in samples):
        raise InputError(f"{source} has no labels: use a folder for each class, or a label table")
    if wanted.dated and not any(sample.time for sample in samples):
        return [replace(sample, time=time_in_name(sample.path)) for sample in samples]
    return samples


def _read_table(table: Path, wanted: Wanted, classes: Collection[str]) -> list[Sample]:
    rows = dict(read_label_table(table, wanted))
    if wanted.lenient:
        return [
            Sample(row.photo, (row.cells[0] or None,), row.split, row.group)
            for row in rows.values()
        ]
    columns = [
        read_column(
            {line: row.cells[at] for line, row in rows.items()},
            table,
            name,
            classes,
            wanted.required,
        )
        for at, name in enumerate(wanted.columns or [None])
    ]
    filled = {line: row.time for line, row in rows.items() if row.time.lower() not in BLANKS}
    times = read_times(filled, table)
    samples = [
        Sample(row.photo, labels, row.split, row.group, times.get(line))
        for (line, row), labels in zip(rows.items(), zip(*columns, strict=True), strict=True)
    ]
    # Splits are drawn by position, which must not depend on how the table was last sorted.
    return sorted(samples, key=lambda sample: sample.path.parts)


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
        yield Sample(path, (label and normalise(label),), split, group)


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
    conditions = (level for level, names in levels if names & CONDITIONS)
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
