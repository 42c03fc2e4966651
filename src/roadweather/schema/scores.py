"""Scores of a classifier, for run folders and `eval` alike."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from roadweather.schema.intervals import wilson_interval


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def calibration_error(confidence: np.ndarray, correct: np.ndarray, bins: int = 10) -> float:
    """Expected calibration error over bins of equal width."""
    index = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(index, confidence - correct)).sum() / len(correct))


def score(truth: np.ndarray, probabilities: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """Score class indices (n,) against probabilities (n, classes). Undefined shares are None."""
    guess = probabilities.argmax(axis=1)
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (truth, guess), 1)
    hits, actual, guessed = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        "n": len(truth),
        "accuracy": float(hits.sum() / len(truth)),
        "interval": wilson_interval(int(hits.sum()), len(truth)),
        "calibration_error": calibration_error(probabilities.max(axis=1), guess == truth),
        "per_class": {
            name: {
                "precision": ratio(hits[index], guessed[index]),
                "recall": ratio(hits[index], actual[index]),
                "f1": ratio(2 * hits[index], guessed[index] + actual[index]),
                "n": int(actual[index]),
            }
            for index, name in enumerate(classes)
        },
        "classes": list(classes),
        "confusion": confusion.tolist(),
    }


def score_quantity(truth: np.ndarray, estimates: np.ndarray, log: bool = False) -> dict[str, Any]:
    """Score values (n,) against estimates (n, 3): the value, low and high.

    `skill` is the share of a constant guess's error that the model avoids: 1 at best. With `log`,
    it counts errors as ratios, as the model learnt them.
    """
    value, low, high = estimates.T
    scaled, wanted = np.log(np.clip([value, truth], 1e-9, None)) if log else (value, truth)
    error, spread = np.abs(scaled - wanted).mean(), np.abs(wanted - np.median(wanted)).mean()
    first, second = (_ranks(values) - (len(truth) + 1) / 2 for values in (truth, value))
    return {
        "n": len(truth),
        "mean_error": float(np.abs(value - truth).mean()),
        "skill": float(1 - error / spread if spread else -error),
        "spearman": ratio(first @ second, math.sqrt((first @ first) * (second @ second))),
        "in_interval": float(((low <= truth) & (truth <= high)).mean()),
    }


def _ranks(values: np.ndarray) -> np.ndarray:
    """From 1, with ties at their mean. The roadside install has no SciPy."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[index]


def group_scores(groups: Sequence[str | None], correct: np.ndarray) -> dict[str, dict[str, float]]:
    """Accuracy and size of each named group, such as a camera."""
    outcomes: dict[str, list[bool]] = {}
    for group, hit in zip(groups, correct, strict=True):
        if group is not None:
            outcomes.setdefault(group, []).append(bool(hit))
    return {
        group: {"accuracy": sum(hits) / len(hits), "n": len(hits)}
        for group, hits in sorted(outcomes.items())
    }
