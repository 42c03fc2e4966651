import numpy as np
import pytest
from scipy.special import stdtrit

from roadweather.schema.intervals import (
    jackknife_interval,
    mean_share_interval,
    share_interval,
    t_quantile,
    wilson_interval,
)

TRIALS = 200


def uneven_cameras(rng, count):
    return np.repeat(np.arange(count), np.ceil(rng.lognormal(2.5, 1, count)).astype(int))


def hits_of(rng, cameras, share):
    """Each camera has its own accuracy, and `share` is their mean."""
    return rng.random(len(cameras)) < rng.beta(2 * share, 2 - 2 * share, cameras.max() + 1)[cameras]


def coverage(intervals, truth):
    return np.mean([low <= truth <= high for low, high in intervals])


@pytest.mark.parametrize(("count", "share"), [(3, 0.7), (10, 0.95), (30, 0.6), (30, 0.95)])
def test_an_interval_over_cameras_holds_the_truth_where_one_over_photos_fails(count, share):
    rng = np.random.default_rng(0)
    sets = [uneven_cameras(rng, count) for _ in range(TRIALS)]
    trials = [(hits_of(rng, cameras, share), cameras) for cameras in sets]
    intervals = [share_interval(*trial) for trial in trials]
    assert coverage(intervals, share) > 0.92
    assert coverage([wilson_interval(hits.sum(), len(hits)) for hits, _ in trials], share) < 0.7
    assert np.ptp(intervals, axis=1).mean() < 1.7 / count**0.5


def test_mean_recall_is_covered_though_one_class_has_three_cameras():
    rng, intervals = np.random.default_rng(0), []
    for _ in range(TRIALS):
        classes = [(uneven_cameras(rng, 30), 0.9), (uneven_cameras(rng, 3), 0.7)]
        trials = [(hits_of(rng, cameras, share), cameras) for cameras, share in classes]
        recalls = [hits.mean() for hits, _ in trials]
        intervals.append(mean_share_interval(recalls, [share_interval(*each) for each in trials]))
    assert coverage(intervals, 0.8) > 0.92


def test_the_jackknife_covers_a_mean_error_that_differs_by_camera():
    rng, intervals = np.random.default_rng(0), []
    for _ in range(TRIALS):
        cameras = uneven_cameras(rng, 10)
        errors = rng.normal(5, 1, 10)[cameras] + rng.normal(size=len(cameras))
        intervals.append(jackknife_interval(lambda kept, of=errors: of[kept].mean(), cameras))
    assert 0.9 < coverage(intervals, 5) < 0.99


def test_a_score_that_needs_every_camera_has_no_interval():
    assert jackknife_interval(lambda kept: 1.0 if kept[0] else None, np.arange(4)) is None


@pytest.mark.parametrize("right", [0, 7, 40])
def test_independent_photos_get_wilsons_interval(right):
    hits = np.arange(40) < right
    assert share_interval(hits, np.arange(40)) == pytest.approx(wilson_interval(right, 40))


def test_one_mistake_does_not_make_a_perfect_score_look_much_surer():
    cameras = np.arange(1000) // 100
    perfect, flawed = (share_interval(np.arange(1000) >= n, cameras)[0] for n in (0, 1))
    assert perfect == pytest.approx(wilson_interval(10, 10)[0]) and flawed < perfect + 0.1


@pytest.mark.parametrize("freedom", [1, 1.5, 2, 9, 300, 10**6])
def test_students_quantile_equals_scipys(freedom):
    assert t_quantile(freedom) == pytest.approx(stdtrit(freedom, 0.975), rel=1e-4)
