"""Scoring a model on labelled files, through the predictor that deployment uses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from roadweather.inference.baseline import CameraBaseline
from roadweather.inference.head_scores import Answers, head_scores
from roadweather.inference.predictor import Outputs, Predictor
from roadweather.inference.usability import why_unusable
from roadweather.media.images import load_image, to_frame
from roadweather.media.label_cells import Label
from roadweather.media.label_table import Wanted, column_names, plain
from roadweather.media.parallel import ordered_map
from roadweather.media.samples import Sample, read_samples
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head, Quantity
from roadweather.schema.names import SPLITS, match_class, normalise

_UNIT_SPELLINGS = {"metres": ["m", "meters"]}


class _Pass(NamedTuple):
    """One photo through the model."""

    sample: Sample
    outputs: Outputs
    is_usable: bool


def choose_head(card: Card, name: str | None) -> Head:
    heads = {head.name: head for head in card.heads}
    if name and name not in heads:
        raise InputError(f"the model has no head '{name}', only: {', '.join(heads)}")
    return heads[name] if name else card.heads[0]


def labelled_samples(
    data: Path,
    card: Card,
    head: Head,
    label: str | None,
    column: str | None,
    group_level: int | None,
    class_map: Mapping[str, str],
    rows: Wanted,
) -> list[Sample]:
    """`rows` says which rows of a table to read, and whether their times are needed."""
    if column and (label or not data.is_file()):
        raise InputError("--column is for a label table, and --label replaces its labels")
    if label:
        wanted = replace(rows, columns=None, required=False)
    else:
        column = column or (
            _column_of(head, data, len(card.heads) == 1) if data.is_file() else None
        )
        wanted = replace(rows, columns=[column] if column else ())
    classes = {*map(normalise, getattr(head, "classes", [])), *class_map}
    try:
        samples = read_samples(data, group_level, replace(wanted, dated=True), classes)
    except InputError:
        if wanted.dated:
            raise
        # Days make better intervals than photos do, but are no reason to refuse a table.
        samples = read_samples(data, group_level, wanted, classes)
    return [sample.labelled(normalise(label)) for sample in samples] if label else samples


def _column_of(head: Head, table: Path, is_only_head: bool) -> str | None:
    """The one that has the head's name, maybe with its unit, or else `label`."""
    header = column_names(table)
    names = ["label", head.name] if is_only_head else [head.name, "label"]
    if isinstance(head, Quantity) and head.unit:
        units = [head.unit, *_UNIT_SPELLINGS.get(head.unit, [])]
        names = [*(head.name + unit for unit in units), head.name, head.unit, "label"]
    found = {plain(name): name for name in header}
    column = next((found[name] for name in map(plain, names) if name in found), None)
    if not column and isinstance(head, Quantity):
        raise InputError(
            f"{table} has no column {head.name}, only: {', '.join(header)}; name one with --column"
        )
    return column


def select_split(
    samples: list[Sample], split: str | None, data: Path
) -> tuple[list[Sample], dict[str, Any]]:
    """Of data that has a test split, that is the default. The rest is counted."""
    split = split or ("test" if any(sample.split == "test" for sample in samples) else "all")
    wanted = SPLITS.get(split, split)
    chosen = [sample for sample in samples if wanted in ("all", sample.split)]
    if not any(sample.is_labelled for sample in chosen):
        raise InputError(f"{data} has no labelled photos in the split '{split}'")
    left_out = Counter(s.split or "none" for s in samples if wanted not in ("all", s.split))
    return chosen, {"split": split, "left_out": dict(left_out)}


def evaluate(
    predictor: Predictor,
    head: Head,
    samples: list[Sample],
    class_map: Mapping[str, str],
    cap: float | None = None,
    with_baseline: bool = False,
) -> dict[str, Any]:
    """With a baseline, the scores without it are under `without_baseline`."""
    if cap is not None and not (isinstance(head, Quantity) and np.isfinite(cap)):
        raise InputError("--cap takes a number, and is for a head that is a quantity")
    labelled = [sample for sample in samples if sample.is_labelled]
    numbers = {
        label: _number(label, head, class_map)
        for label in sorted({s.label for s in labelled}, key=str)
    }
    series = _series(predictor, head, samples) if with_baseline else []
    in_series = set(series)
    alone = [sample for sample in labelled if sample not in in_series]
    unreadable: list[dict[str, str]] = []
    dated, undated = (list(_passes(predictor, part, unreadable)) for part in (series, alone))

    def scores(passes: Iterable[_Pass]) -> dict[str, Any]:
        if not (scored := [each for each in passes if each.sample.is_labelled]):
            raise InputError("no photo can be read; {path}: {error}".format(**unreadable[0]))
        answers = Answers(
            [each.sample for each in scored],
            np.array([numbers[each.sample.label] for each in scored]),
            np.array([head.vote(each.outputs[head.name]) for each in scored]),
            np.array([_status(predictor, head, each) for each in scored]),
        )
        return head_scores(head, answers, cap)

    result = scores(dated + undated)
    if with_baseline:
        beside = {"without_baseline": result, "without_series": len(undated)}
        result = scores([*_corrected(predictor, dated), *undated]) | beside
    return result | {"skipped": len(samples) - len(labelled), "unreadable": unreadable}


def _series(predictor: Predictor, head: Head, samples: list[Sample]) -> list[Sample]:
    """The dated frames of each camera that is scored, in order. No camera named means one."""
    if head not in (corrected := CameraBaseline(predictor.runtime.card.heads).heads):
        names = ", ".join(each.name for each in corrected)
        raise InputError(f"a baseline does not change {head.name}, only: {names}")
    cameras = {sample.camera for sample in samples if sample.is_labelled and sample.time}
    if any(sample.camera for sample in samples):
        cameras.discard(None)
    if not cameras:
        raise InputError(
            "--baseline needs each camera's times: a column `time`, "
            "or file names such as 2027-01-31_08-00.jpg"
        )
    series = [sample for sample in samples if sample.time and sample.camera in cameras]
    return sorted(series, key=lambda sample: (sample.camera, sample.time))


def _corrected(predictor: Predictor, series: list[_Pass]) -> Iterator[_Pass]:
    for _, passes in groupby(series, lambda each: each.sample.camera):
        baseline = CameraBaseline(predictor.runtime.card.heads)
        for sample, outputs, is_usable in passes:
            if is_usable and sample.time:
                outputs = baseline.update(sample.time, outputs)
            yield _Pass(sample, outputs, is_usable)


def _passes(
    predictor: Predictor, samples: list[Sample], unreadable: list[dict[str, str]]
) -> Iterator[_Pass]:
    def run(sample: Sample) -> _Pass | dict[str, str]:
        try:
            image = load_image(sample.path, at_least=predictor.card.frame_size)
        except InputError as error:
            return {"path": str(sample.path), "error": str(error)}
        frame = to_frame(image, predictor.card.frame_size)
        return _Pass(sample, predictor.outputs(frame), not why_unusable(frame, image.size))

    results = ordered_map(run, samples)
    for result in tqdm(results, total=len(samples), unit="photo", leave=False, disable=None):
        if isinstance(result, _Pass):
            yield result
        else:
            unreadable.append(result)


def _status(predictor: Predictor, head: Head, each: _Pass) -> str:
    return (
        predictor.interpret(each.outputs).heads[head.name].status if each.is_usable else "unusable"
    )


def _number(label: Label, head: Head, class_map: Mapping[str, str]) -> float:
    """A class's index, or a quantity's value."""
    if isinstance(head, Choice):
        return head.classes.index(match_class(str(label), head.classes, class_map))
    try:
        return float(class_map.get(str(label), str(label)))
    except ValueError:
        raise InputError(
            f"{head.name} is a quantity, but a photo has the label '{label}'; "
            "--column names the table's column of readings"
        ) from None
