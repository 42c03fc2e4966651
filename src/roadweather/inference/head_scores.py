"""One head's scores on labelled photos, with intervals that count cameras and not their frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from roadweather.media.samples import Sample
from roadweather.schema.heads import Choice, Head, Quantity
from roadweather.schema.intervals import (
    Interval,
    jackknife_interval,
    mean_share_interval,
    share_interval,
)
from roadweather.schema.scores import group_scores, ratio, score, score_quantity

_FEWEST_UNITS = 3
"""Fewer cameras or days cannot show how much they differ."""
_MISTAKES = 10


@dataclass(frozen=True)
class Answers:
    """A row for each photo."""

    samples: list[Sample]
    truth: np.ndarray
    """A class's index, or a quantity's value."""
    verdicts: np.ndarray
    """The head's vote."""
    statuses: np.ndarray


def head_scores(head: Head, answers: Answers, cap: float | None = None) -> dict[str, Any]:
    """Every photo counts, an uncertain or unusable one by the model's best guess."""
    over, units = _units(answers.samples)
    if isinstance(head, Choice):
        scores = _choice_scores(head, answers, units)
    else:
        scores = _quantity_scores(head, answers, units, cap)
    return scores | {
        "answered": float((answers.statuses == "ok").mean()),
        "unusable": int((answers.statuses == "unusable").sum()),
        "cameras": _cameras(answers.samples),
        "intervals_over": over,
    }


def _units(samples: Sequence[Sample]) -> tuple[str, np.ndarray]:
    """What can be taken as independent: cameras, or else days, or else photos."""
    cameras = [sample.camera for sample in samples]
    days = [sample.time and str(sample.time.date()) for sample in samples]
    for over, names in (("cameras", cameras), ("days", days)):
        if len(set(names) - {None}) >= _FEWEST_UNITS:
            units = [f"in {name}" if name else str(at) for at, name in enumerate(names)]
            return over, np.unique_inverse(units).inverse_indices
    return "photos", np.arange(len(samples))


def _cameras(samples: Sequence[Sample]) -> int:
    return len({sample.camera for sample in samples} - {None})


def _class_scores(
    classes: list[str], answers: Answers, truth: np.ndarray, verdicts: np.ndarray, units: np.ndarray
) -> dict[str, Any]:
    scores, correct = score(truth, verdicts, classes), verdicts.argmax(1) == truth
    for index, of_class in enumerate(scores["per_class"].values()):
        has = truth == index
        of_class["cameras"] = _cameras([answers.samples[at] for at in np.flatnonzero(has)])
        of_class["recall_interval"] = (
            share_interval(correct[has], units[has]) if has.any() else None
        )
    present = [of_class for of_class in scores["per_class"].values() if of_class["n"]]
    recalls, intervals = ([each[key] for each in present] for key in ("recall", "recall_interval"))
    return scores | {
        "interval": share_interval(correct, units),
        "mean_recall": float(np.mean(recalls)),
        "mean_recall_interval": mean_share_interval(recalls, intervals),
    }


def _choice_scores(head: Choice, answers: Answers, units: np.ndarray) -> dict[str, Any]:
    truth, verdicts, answered = answers.truth, answers.verdicts, answers.statuses == "ok"
    correct = verdicts.argmax(1) == truth
    surest_wrong = sorted(np.flatnonzero(~correct), key=lambda at: -verdicts[at].max())[:_MISTAKES]
    return _class_scores(head.classes, answers, truth, verdicts, units) | {
        **_share("right_or_uncertain", correct | ~answered, units),
        "accuracy_answered": ratio((correct & answered).sum(), answered.sum()),
        "wrong_and_ok": float((answered & ~correct).mean()),
        "groups": group_scores([sample.group for sample in answers.samples], correct),
        "mistakes": [
            {
                "path": str(answers.samples[at].path),
                "label": head.classes[truth[at]],
                "prediction": head.classes[verdicts[at].argmax()],
                "confidence": float(verdicts[at].max()),
            }
            for at in surest_wrong
        ],
    }


def _quantity_scores(
    head: Quantity, answers: Answers, units: np.ndarray, cap: float | None
) -> dict[str, Any]:
    truth, estimates = (np.clip(each, None, cap) for each in (answers.truth, answers.verdicts))
    value, low, high = estimates.T

    def of(kept: np.ndarray) -> dict[str, Any]:
        return score_quantity(truth[kept], estimates[kept])

    def interval(key: str, least: float, most: float) -> Interval | None:
        found = jackknife_interval(lambda kept: of(kept)[key], units)
        return found and (max(least, found[0]), min(most, found[1]))

    groups = np.array([sample.group for sample in answers.samples])
    scores: dict[str, Any] = score_quantity(truth, estimates, head.log) | {
        "cap": cap,
        "median_error": float(np.median(abs(value - truth))),
        "mean_error_interval": interval("mean_error", 0, np.inf),
        "spearman_interval": interval("spearman", -1, 1),
        **_share("in_interval", (low <= truth) & (truth <= high), units),
        "groups": {name: of(groups == name) for name in sorted(set(groups.tolist()) - {None})},
    }
    if head.log and (has_ratio := (truth > 0) & (value > 0)).any():
        logs = np.log(value[has_ratio] / truth[has_ratio])
        scores["median_ratio"] = float(np.exp(np.median(logs)))
        scores["median_factor"] = float(np.exp(np.median(abs(logs))))
    if head.bands:
        # Before the cap, which would empty the bands above it.
        true_band, band = np.digitize([answers.truth, answers.verdicts[:, 0]], head.edges)
        sure = np.eye(len(head.bands))[band]
        scores["bands"] = _class_scores(head.bands, answers, true_band, sure, units)
        del scores["bands"]["calibration_error"]
    return scores


def _share(name: str, hits: np.ndarray, units: np.ndarray) -> dict[str, Any]:
    return {name: float(hits.mean()), f"{name}_interval": share_interval(hits, units)}
