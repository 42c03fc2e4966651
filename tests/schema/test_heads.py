import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn import metrics as reference

from roadweather.schema.heads import Choice, block_boxes, majority
from roadweather.schema.intervals import wilson_interval
from roadweather.schema.scores import score, score_quantity

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(seeds, st.sampled_from([1, 2, 3, 4]))
def test_the_vote_is_a_count_of_blocks(rng, grid):
    foggy, quorum = rng.random((20, grid**2)), rng.integers(1, grid**2 + 1)
    head = Choice("fog", ["clear", "foggy"], grid=grid, quorum=quorum)
    verdict = head.vote(np.stack([1 - foggy, foggy], axis=-1))
    assert np.array_equal(verdict.argmax(1), (foggy > 0.5).sum(1) >= quorum)
    assert np.allclose(verdict.sum(1), 1)


@pytest.mark.parametrize(
    ("blocks", "verdict"), [("0001", 0), ("0022", 2), ("0122", 2), ("1102", 1)]
)
def test_the_vote_among_three_classes(blocks, verdict):
    probabilities = 0.94 * np.eye(3)[[int(block) for block in blocks]] + 0.02
    assert Choice("x", list("abc"), grid=2, quorum=2).vote(probabilities).argmax() == verdict


@given(seeds)
def test_a_quantitys_rank_correlation_equals_scipys_despite_ties(rng):
    truth, value = rng.integers(8, size=(2, 50)).astype(float)
    result = score_quantity(truth, np.stack([value, value - 1, value + 1], axis=1))
    assert result["spearman"] == pytest.approx(spearmanr(truth, value).statistic)
    assert result["in_interval"] == (abs(truth - value) <= 1).mean()


@given(st.integers(4, 4000), st.integers(4, 4000), st.integers(1, 4))
def test_blocks_tile_the_frame_evenly(width, height, grid):
    boxes = np.array(block_boxes(width, height, grid))
    sizes = boxes[:, 2:] - boxes[:, :2]
    assert sizes.prod(axis=1).sum() == width * height
    assert np.ptp(sizes, axis=0).max() <= 1
    assert boxes[0, :2].tolist() == [0, 0] and boxes[-1, 2:].tolist() == [width, height]


def test_a_tie_counts_as_fog():
    assert [majority(blocks) for blocks in (1, 4, 9, 16)] == [1, 2, 5, 8]


@given(seeds)
def test_scores_equal_scikit_learn_on_unbalanced_data(rng):
    truth, probabilities = rng.choice(3, 200, p=[0.7, 0.2, 0.1]), rng.dirichlet([1, 1, 1], 200)
    result, guess = score(truth, probabilities, "abc"), probabilities.argmax(1)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(truth, guess, average=None)
    assert result["accuracy"] == reference.accuracy_score(truth, guess)
    assert result["confusion"] == reference.confusion_matrix(truth, guess).tolist()
    for key, values in (("precision", precision), ("recall", recall), ("f1", f1)):
        assert [scores[key] for scores in result["per_class"].values()] == pytest.approx(values)


def test_wilson_interval():
    assert wilson_interval(81, 100) == pytest.approx((0.7222, 0.8749), abs=1e-4)
