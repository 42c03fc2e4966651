"""Scoring a model on labelled files, through the predictor that deployment uses."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from roadweather.inference.predictor import Predictor
from roadweather.inference.usability import why_unusable
from roadweather.media.images import load_frame
from roadweather.media.label_cells import Label
from roadweather.media.label_table import Wanted, column_names, plain
from roadweather.media.parallel import ordered_map
from roadweather.media.samples import Sample, read_samples
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head
from roadweather.schema.names import SPLITS, match_class, normalise
from roadweather.schema.prediction import Answer
from roadweather.schema.scores import group_scores, ratio, score, score_quantity

_MISTAKES = 10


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
) -> list[Sample]:
    """A table's labels are in the column `label`, or in the one that has the head's name."""
    if column and (label or not data.is_file()):
        raise InputError("--column is for a label table, and --label replaces its labels")
    if label:
        samples = read_samples(data, group_level, Wanted(None, required=False))
        return [sample.labelled(normalise(label)) for sample in samples]
    if data.is_file() and not column:
        preferred = [head.name, "label"] if len(card.heads) > 1 else ["label", head.name]
        found = set(map(plain, column_names(data)))
        column = next((name for name in preferred if plain(name) in found), None)
    classes = {*map(normalise, getattr(head, "classes", [])), *class_map}
    return read_samples(data, group_level, Wanted([column] if column else ()), classes)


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
    predictor: Predictor, head: Head, samples: list[Sample], class_map: Mapping[str, str]
) -> dict[str, Any]:
    """Every readable photo counts, an uncertain or unusable one by the model's best guess."""
    labelled = [sample for sample in samples if sample.is_labelled]
    numbers = {
        label: _number(label, head, class_map)
        for label in sorted({s.label for s in labelled}, key=str)
    }
    verdicts, statuses, scored, unreadable = [], [], [], []
    answers = ordered_map(lambda sample: _answer(predictor, head, sample.path), labelled)
    progress = tqdm(answers, total=len(labelled), unit="photo", leave=False, disable=None)
    for sample, (status, answer) in zip(labelled, progress, strict=True):
        if status == "error":
            unreadable.append({"path": str(sample.path), "error": answer})
            continue
        verdicts.append(answer)
        statuses.append(status)
        scored.append(sample)
    if not scored:
        raise InputError("no photo can be read; {path}: {error}".format(**unreadable[0]))

    truth = np.array([numbers[sample.label] for sample in scored])
    if isinstance(head, Choice):
        scores = _choice_scores(head, scored, truth, np.array(verdicts), np.array(statuses) == "ok")
    else:
        scores = score_quantity(truth, np.array(verdicts))
    return scores | {
        "unusable": statuses.count("unusable"),
        "skipped": len(samples) - len(labelled),
        "unreadable": unreadable,
    }


def _number(label: Label, head: Head, class_map: Mapping[str, str]) -> float:
    """A class's index, or a quantity's value."""
    if isinstance(head, Choice):
        return head.classes.index(match_class(str(label), head.classes, class_map))
    try:
        return float(class_map.get(str(label), str(label)))
    except ValueError:
        raise InputError(
            f"{head.name} is a quantity, but a photo has the label '{label}'"
        ) from None


def _choice_scores(
    head: Choice,
    samples: list[Sample],
    truth: np.ndarray,
    verdicts: np.ndarray,
    answered: np.ndarray,
) -> dict[str, Any]:
    correct = verdicts.argmax(1) == truth
    surest_wrong = sorted(np.flatnonzero(~correct), key=lambda at: -verdicts[at].max())[:_MISTAKES]
    return score(truth, verdicts, head.classes) | {
        "answered": float(answered.mean()),
        "accuracy_answered": ratio((correct & answered).sum(), answered.sum()),
        "wrong_and_ok": float((answered & ~correct).mean()),
        "groups": group_scores([sample.group for sample in samples], correct),
        "mistakes": [
            {
                "path": str(samples[at].path),
                "label": head.classes[truth[at]],
                "prediction": head.classes[verdicts[at].argmax()],
                "confidence": float(verdicts[at].max()),
            }
            for at in surest_wrong
        ],
    }


def _answer(predictor: Predictor, head: Head, path: Path) -> tuple[str, Any]:
    """The status and the head's verdict, or "error" and why."""
    try:
        frame = load_frame(path, predictor.card.frame_size)
    except InputError as error:
        return "error", str(error)
    outputs = predictor.runtime(frame)[predictor.card.heads.index(head)]
    status = "unusable" if why_unusable(frame) else Answer.of(head, outputs).status
    return status, head.vote(outputs).tolist()
