"""Intervals that count both kinds of noise: which photos were scored, and which seeds were run."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from roadweather.analysis.experiments import Arm
from roadweather.core.scores import wilson_interval


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def accuracy(arm: Arm, scored_set: str) -> Estimate | None:
    tables = _hits([arm], scored_set)
    if tables is None:
        return None
    (hits,) = tables
    estimate = _estimate(hits.mean(axis=0), [hits])
    # Near 100% the normal interval collapses, where Wilson's does not.
    low, high = wilson_interval(estimate.mean * hits.shape[1], hits.shape[1])
    return Estimate(estimate.mean, max(0, min(low, estimate.low)), min(1, max(high, estimate.high)))


def difference(arm: Arm, other: Arm, scored_set: str) -> Estimate | None:
    """The accuracy of `arm` less that of `other`, paired by photo. None if their photos differ."""
    tables = _hits([arm, other], scored_set)
    if tables is None:
        return None
    return _estimate(tables[0].mean(axis=0) - tables[1].mean(axis=0), tables)


def judge(better: Arm, rivals: list[Arm], scored_set: str) -> str:
    """The verdict on the claim that `better` beats every rival."""
    gaps = [difference(better, rival, scored_set) for rival in rivals]
    known = [gap for gap in gaps if gap]
    if any(gap.high < 0 for gap in known):
        verdict = "fails"
    elif not known or len(known) < len(gaps):
        return "not tested"
    else:
        verdict = (
            "holds" if all(gap.low > 0 for gap in known) else "cannot be told apart from noise"
        )
    one_seed = any(len(arm.scored) == 1 for arm in (better, *rivals))
    return verdict + " (one seed)" * one_seed


def _hits(arms: list[Arm], scored_set: str) -> list[np.ndarray] | None:
    """(seeds, photos) for each arm."""
    by_arm = [[run.hits(scored_set) for run in arm.scored] for arm in arms]
    if not all(by_arm):
        return None
    photos = by_arm[0][0].keys()
    if len(photos) < 2 or any(hits.keys() != photos for runs in by_arm for hits in runs):
        return None
    return [np.array([[hits[photo] for photo in photos] for hits in runs]) for runs in by_arm]


def _estimate(by_photo: np.ndarray, tables: list[np.ndarray]) -> Estimate:
    """A 95% t-interval from the summed variances, with Satterthwaite's degrees of freedom."""
    samples = [by_photo, *(table.mean(axis=1) for table in tables if len(table) > 1)]
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    centre, margin = float(by_photo.mean()), 0.0
    if variances.sum() > 0:
        freedom = (
            variances.sum() ** 2 / (variances**2 / [len(sample) - 1 for sample in samples]).sum()
        )
        margin = float(stdtrit(freedom, 0.975) * np.sqrt(variances.sum()))
    return Estimate(centre, centre - margin, centre + margin)
