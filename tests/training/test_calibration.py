import numpy as np
import pytest
import torch

from roadweather import Choice, Quantity
from roadweather.data.batches import Labels
from roadweather.schema.scores import calibration_error, score_quantity
from roadweather.training.calibration import calibrate
from roadweather.training.machine import full_precision
from roadweather.training.scoring import Scored


def scored(logits, truth):
    return Scored(
        [torch.tensor(logits[:, None])], Labels([], torch.tensor(truth[:, None] * 1.0)), 0
    )


def test_calibration_undoes_overconfidence_and_a_shifted_threshold():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 2, 4000)
    labels = (rng.random(4000) < 1 / (1 + np.exp(-honest))).astype(int)
    answers = scored(np.stack([np.zeros(4000), 3 * honest - 2], axis=1), labels)
    (head,) = calibrate([Choice("x", ["a", "b"])], answers, fit_threshold=True, answered=0.9)
    assert (head.temperature, *head.offsets) == pytest.approx((3, 0, 2), abs=0.35)
    verdicts = answers.outputs(0, head)[:, 0]
    assert calibration_error(verdicts.max(1), verdicts.argmax(1) == labels) < 0.03
    assert (verdicts.max(1) >= head.min_confidence).mean() == pytest.approx(0.9, abs=0.01)


def three_classes(shares):
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 6000, p=shares)
    return scored(1.5 * (rng.normal(size=(6000, 3)) + 1.5 * np.eye(3)[labels]), labels)


def test_thresholds_follow_the_class_shares_unless_the_head_is_balanced():
    heads, answers = [Choice("x", ["a", "b", "c"])], three_classes([0.7, 0.2, 0.1])
    (plain,) = calibrate(heads, answers, fit_threshold=True)
    assert plain.offsets == pytest.approx(np.log([1, 2 / 7, 1 / 7]), abs=0.15)
    (even,) = calibrate(heads, answers, fit_threshold=True, balanced=["x"])
    assert even.offsets == pytest.approx([0, 0, 0], abs=0.15)


def test_a_class_that_validation_lacks_keeps_its_threshold():
    (head,) = calibrate([Choice("x", ["a", "b", "c"])], three_classes([0.5, 0.5, 0]), True)
    assert head.offsets == []


def test_the_skill_of_a_logarithmic_head_counts_ratios():
    truth = np.array([10.0, 100, 1000])
    estimates = np.outer(truth * 10 ** (1 / 3), [1, 0.5, 2])
    assert score_quantity(truth, estimates, log=True)["skill"] == pytest.approx(0.5)


def test_an_interval_holds_four_in_five_new_values():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(4000, 1))
    metres = np.exp(6 + 2 * (logits[:, 0] + rng.laplace(0, 0.2, 4000)))
    head = Quantity("visibility", centre=6, spread=2, log=True)
    (head,) = calibrate([head], scored(logits[:2000], metres[:2000]))
    _, low, high = scored(logits[2000:], metres[2000:]).outputs(0, head)[:, 0].T
    assert ((low < metres[2000:]) & (metres[2000:] < high)).mean() == pytest.approx(0.8, abs=0.03)


def test_exact_scores_switch_tf32_off_for_their_duration():
    before = torch.backends.cudnn.conv.fp32_precision
    with torch.autocast("cpu"), full_precision(torch.device("cpu")):
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
        assert not torch.is_autocast_enabled("cpu")
    assert torch.backends.cudnn.conv.fp32_precision == before == "tf32"
