"""Scoring a model on labelled files, through the predictor that deployment uses."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from roadweather.core.blocks import vote
from roadweather.core.errors import InputError
from roadweather.core.images import load_frame
from roadweather.core.names import SPLITS, match_class, normalise
from roadweather.core.parallel import ordered_map
from roadweather.core.samples import Sample, read_samples
from roadweather.core.scores import group_scores, ratio, score
from roadweather.inference.predictor import Predictor

_MISTAKES = 10


def select_samples(
    data: Path, split: str | None, label: str | None, group_level: int | None
) -> tuple[list[Sample], str]:
    """The samples to score and their split. Of data that has a test split, that is the default."""
    samples = read_samples(data, group_level, labelled=label is None)
    if label:
        samples = [replace(sample, label=normalise(label)) for sample in samples]
    split = split or ("test" if any(sample.split == "test" for sample in samples) else "all")
    if split != "all":
        samples = [sample for sample in samples if sample.split == SPLITS.get(split, split)]
    if not any(sample.label for sample in samples):
        raise InputError(f"{data} has no labelled photos in the split '{split}'")
    return samples, split


def evaluate(
    predictor: Predictor, samples: list[Sample], class_map: Mapping[str, str]
) -> dict[str, Any]:
    """Every readable photo counts, an uncertain or unusable one by the model's best guess."""
    classes = predictor.card.classes
    labelled = [(sample, sample.label) for sample in samples if sample.label]
    index = {
        label: classes.index(match_class(label, classes, class_map))
        for label in sorted({label for _, label in labelled})
    }
    truth, probabilities, statuses, scored, unreadable = [], [], [], [], []
    answers = ordered_map(lambda pair: _answer(predictor, pair[0].path), labelled)
    progress = tqdm(answers, total=len(labelled), unit="photo", leave=False, disable=None)
    for (sample, label), (status, answer) in zip(labelled, progress, strict=True):
        if status == "error":
            unreadable.append({"path": str(sample.path), "error": answer})
            continue
        truth.append(index[label])
        probabilities.append(answer)
        statuses.append(status)
        scored.append(sample)
    if not scored:
        raise InputError("no photo can be read; {path}: {error}".format(**unreadable[0]))

    verdicts = np.array(probabilities)
    correct, answered = verdicts.argmax(1) == truth, np.array(statuses) == "ok"
    surest_wrong = sorted(np.flatnonzero(~correct), key=lambda at: -verdicts[at].max())[:_MISTAKES]
    return score(np.array(truth), verdicts, classes) | {
        "answered": float(answered.mean()),
        "accuracy_answered": ratio((correct & answered).sum(), answered.sum()),
        "wrong_and_ok": float((answered & ~correct).mean()),
        "unusable": statuses.count("unusable"),
        "skipped": len(samples) - len(labelled),
        "unreadable": unreadable,
        "groups": group_scores([sample.group for sample in scored], correct),
        "mistakes": [
            {
                "path": str(scored[at].path),
                "label": classes[truth[at]],
                "prediction": classes[verdicts[at].argmax()],
                "confidence": float(verdicts[at].max()),
            }
            for at in surest_wrong
        ],
    }


def _answer(predictor: Predictor, path: Path) -> tuple[str, Any]:
    """(status, probabilities), or ("error", why)."""
    try:
        frame = load_frame(path, predictor.card.frame_size)
    except InputError as error:
        return "error", str(error)
    prediction = predictor.predict_frame(frame)
    if prediction.status == "unusable":
        return "unusable", vote(predictor.runtime(frame), predictor.card.quorum).tolist()
    return prediction.status, list(prediction.probabilities.values())
