"""Intervals that count both kinds of noise: which cameras were scored, and which seeds were run.

Frames of one camera are not independent, so a camera is the unit. A photo without one is its own.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from roadweather.analysis.experiments import Arm, Run
from roadweather.schema.intervals import pulls, share_interval, t_quantile


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


class _Hits(NamedTuple):
    tables: list[np.ndarray]
    """For each arm (seeds, photos): the share of a photo's frames that were called right."""
    units: np.ndarray
    """A number for each photo's camera."""


def accuracy(arm: Arm, scored_set: str) -> Estimate | None:
    if (hits := _hits([arm], scored_set)) is None:
        return None
    by_photo = hits.tables[0].mean(axis=0)
    estimate = _estimate(by_photo, hits)
    # Near 100% the t-interval collapses, where the other does not.
    low, high = share_interval(by_photo, hits.units)
    return Estimate(estimate.mean, max(0, min(low, estimate.low)), min(1, max(high, estimate.high)))


def difference(arm: Arm, other: Arm, scored_set: str) -> Estimate | None:
    """The accuracy of `arm` less that of `other`, paired by photo. None if their photos differ."""
    if (hits := _hits([arm, other], scored_set)) is None:
        return None
    return _estimate(hits.tables[0].mean(axis=0) - hits.tables[1].mean(axis=0), hits)


def cameras(arm: Arm, scored_set: str) -> int:
    rows = [row for run in arm.scored for row in run.rows(scored_set)]
    return len({row.get("group") for row in rows} - {None, ""})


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


def _hits(arms: list[Arm], scored_set: str) -> _Hits | None:
    runs = [run for arm in arms for run in arm.scored]
    if not all(arm.scored for arm in arms):
        return None
    has_digests = all("photo" in row for run in runs for row in run.rows(scored_set)[:1])
    if not has_digests and len({run.record["dataset"]["hash"] for run in runs}) > 1:
        return None
    camera_of: dict[str, str] = {}

    def by_photo(run: Run) -> dict[str, float]:
        outcomes = defaultdict(list)
        for row in run.rows(scored_set):
            photo = row["photo"] if has_digests else run.place(row)
            outcomes[photo].append(row["label"] == row.get("prediction"))
            if row.get("group"):
                camera_of[photo] = row["group"]
        return {photo: sum(hits) / len(hits) for photo, hits in outcomes.items()}

    by_arm = [[by_photo(run) for run in arm.scored] for arm in arms]
    photos = by_arm[0][0].keys()
    if len(photos) < 2 or any(hits.keys() != photos for seeds in by_arm for hits in seeds):
        return None
    units = np.unique([camera_of.get(photo, photo) for photo in photos], return_inverse=True)[1]
    tables = [np.array([[hits[photo] for photo in photos] for hits in seeds]) for seeds in by_arm]
    # One camera says nothing about others: the interval is then about its own frames.
    return _Hits(tables, units if units.max() else np.arange(len(units)))


def _estimate(by_photo: np.ndarray, hits: _Hits) -> Estimate:
    """A 95% t-interval from the summed variances, with Satterthwaite's degrees of freedom."""
    seeds = [table.mean(axis=1) for table in hits.tables if len(table) > 1]
    samples = [pulls(by_photo, hits.units), *seeds]
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    centre, margin = float(by_photo.mean()), 0.0
    if variances.sum() > 0:
        freedom = (
            variances.sum() ** 2 / (variances**2 / [len(sample) - 1 for sample in samples]).sum()
        )
        margin = float(t_quantile(freedom) * np.sqrt(variances.sum()))
    return Estimate(centre, centre - margin, centre + margin)
