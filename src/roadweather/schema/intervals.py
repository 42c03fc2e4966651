"""95% intervals for scores of photos that come in units, such as cameras.

Frames of one camera are right or wrong together, so the noise of a score is measured by leaving
out one unit at a time (the jackknife). `units` has a number for each photo.
"""

import math
from collections.abc import Callable

import numpy as np

type Interval = tuple[float, float]

_Z = 1.959964
_MOST_FOLDS = 50


def wilson_interval(hits: float, count: float) -> Interval:
    """Of a share of independent photos."""
    centre = hits + _Z**2 / 2
    margin = _Z * math.sqrt(hits * (count - hits) / count + _Z**2 / 4)
    total = count + _Z**2
    return max(0.0, (centre - margin) / total), min(1.0, (centre + margin) / total)


def share_interval(hits: np.ndarray, units: np.ndarray) -> Interval:
    """Wilson's, for the number of independent photos that these are worth (Korn and Graubard)."""
    share, sizes = float(hits.mean()), np.unique_counts(units).counts
    worth = fewest = _even_count(sizes)
    if len(sizes) > 1 and 0 < share < 1:
        measured = pulls(hits, units).var(ddof=1) / len(sizes) / (share * (1 - share))
        # Only units with the rarer outcome show how alike a unit's photos are. While those are
        # few, the worst case keeps some weight.
        witnesses = len(np.unique(units[hits > 0 if share < 0.5 else hits < 1]))
        worth = (witnesses + 1) / (witnesses * max(measured, 1 / len(hits)) + 1 / fewest)
        worth = max(fewest, worth * (_Z / t_quantile(len(sizes) - 1)) ** 2)
    return wilson_interval(share * worth, worth)


def mean_share_interval(shares: list[float], intervals: list[Interval]) -> Interval:
    """Of the mean of shares, such as the classes' recalls: their margins add in squares."""
    below, above = np.linalg.norm(np.subtract(intervals, np.c_[shares]), axis=0) / len(shares)
    return max(0.0, float(np.mean(shares) - below)), min(1.0, float(np.mean(shares) + above))


def jackknife_interval(
    score: Callable[[np.ndarray], float | None], units: np.ndarray
) -> Interval | None:
    """Of any smooth score of the photos that a mask keeps. None if it needs every unit."""
    folds = np.unique_inverse(units).inverse_indices % _MOST_FOLDS
    if (count := int(folds.max()) + 1) < 2:
        return None
    # The last fold is empty, which gives the score of all photos.
    *without, whole = scores = np.array([score(folds != at) for at in range(count + 1)], float)
    if not np.isfinite(scores).all():
        return None
    freedom = max(1, _even_count(np.bincount(folds)) - 1)
    margin = t_quantile(freedom) * math.sqrt((count - 1) * np.var(without))
    return float(whole - margin), float(whole + margin)


def pulls(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Each unit's pull on the mean of `values`. That mean is as noisy as the mean of the pulls."""
    _, index, sizes = np.unique(units, return_inverse=True, return_counts=True)
    return np.bincount(index, values - values.mean()) * (len(sizes) - 1) / (len(values) - sizes)


def t_quantile(freedom: float) -> float:
    """Student's t at 97.5%, without SciPy: atan(t / √n) has the density cos^(n - 1)."""
    edges = np.linspace(0, min(math.pi / 2, 10 / math.sqrt(freedom)), 2001)
    mass = (np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1)).cumsum()
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, edges[1:]))


def _even_count(sizes: np.ndarray) -> float:
    """How many units of equal size would say as much, if a unit's photos all say the same."""
    return float(sizes.sum() ** 2 / (sizes**2).sum())
