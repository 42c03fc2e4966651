import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from roadweather.core.blocks import block_boxes, majority, vote
from roadweather.core.scores import calibration_error, score, wilson_interval
from roadweather.data.augment import augment
from roadweather.data.camera import camera_effects
from roadweather.data.fog import add_fog, fog_bank, foggy_blocks
from roadweather.training.calibration import calibrate, calibrated

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@given(st.integers(4, 4000), st.integers(4, 4000), st.integers(1, 4))
def test_blocks_tile_the_frame_evenly(width, height, grid):
    boxes = np.array(block_boxes(width, height, grid))
    sizes = boxes[:, 2:] - boxes[:, :2]
    assert sizes.prod(axis=1).sum() == width * height
    assert np.ptp(sizes, axis=0).max() <= 1
    assert boxes[0, :2].tolist() == [0, 0] and boxes[-1, 2:].tolist() == [width, height]


@given(seeds, st.sampled_from([1, 4, 9, 16]))
def test_vote_is_a_count_of_foggy_blocks(rng, blocks):
    foggy, quorum = rng.random((20, blocks)), rng.integers(1, blocks + 1)
    verdict = vote(np.stack([1 - foggy, foggy], axis=-1), quorum)
    assert np.array_equal(verdict.argmax(1), (foggy > 0.5).sum(1) >= quorum)
    assert np.allclose(verdict.sum(1), 1)


def test_a_tie_counts_as_fog():
    assert [majority(blocks) for blocks in (1, 4, 9, 16)] == [1, 2, 5, 8]


@given(seeds)
def test_paper_fog_is_the_scattering_model(rng):
    clear = rng.integers(0, 256, (32, 32, 3), np.uint8)
    scene, seen = 255.0 - clear, 255.0 - add_fog(clear, "paper", rng)
    transmission = seen.sum() / scene.sum()
    assert 0 <= transmission <= 0.701
    assert np.abs(seen - transmission * scene).max() < 1


@given(seeds, st.sampled_from(["paper", "realistic"]))
def test_a_bank_covers_its_share_and_leaves_the_rest(rng, style):
    clear, cover = rng.integers(0, 256, (96, 96, 3), np.uint8), fog_bank(96, rng)
    fogged = add_fog(clear, style, rng, cover)
    assert 0.16 < (cover >= 0.5).mean() < 0.84
    assert np.array_equal(fogged[cover == 0], clear[cover == 0])
    assert fogged[cover >= 0.5].std() < clear[cover >= 0.5].std()


def test_a_block_is_foggy_when_half_covered():
    cover = np.zeros((60, 60))
    cover[:20, :30], cover[40:, 52:] = 1, 1
    assert foggy_blocks(cover, 3).tolist() == [1, 1, 0, 0, 0, 0, 0, 0, 0]


def test_realistic_fog_thickens_with_distance():
    rng = np.random.default_rng(0)
    clear = rng.integers(0, 256, (64, 64, 3), np.uint8)
    detail = np.mean(
        [np.abs(np.diff(add_fog(clear, "realistic", rng).astype(int), axis=1)) for _ in range(30)],
        axis=0,
    )
    assert detail[:12].mean() < detail[-12:].mean() / 2


def test_synthetic_fog_hides_the_horizon_and_not_only_an_empty_sky():
    rng = np.random.default_rng(0)
    clear = np.full((96, 96, 3), 190, np.uint8)
    clear[70:] = rng.integers(60, 200, (26, 96, 1))

    def horizon_detail(frame):
        return np.abs(np.diff(frame[70:76].astype(int), axis=1)).mean()

    kept = [horizon_detail(add_fog(clear, "realistic", rng)) for _ in range(60)]
    assert max(kept) < 0.6 * horizon_detail(clear)


@given(seeds)
def test_augmentation_keeps_the_format_and_the_original(rng):
    frame = rng.integers(0, 256, (64, 64, 3), np.uint8)
    frame.flags.writeable = False
    result = camera_effects(augment(frame, 56, (0.875, 0.875), rng).pixels, rng)
    assert (result.shape, result.dtype) == ((56, 56, 3), np.uint8)
    assert result.std() > 0


@given(seeds)
def test_t7_scores_equal_scikit_learn_on_unbalanced_data(rng):
    truth, probabilities = rng.choice(3, 200, p=[0.7, 0.2, 0.1]), rng.dirichlet([1, 1, 1], 200)
    result, guess = score(truth, probabilities, "abc"), probabilities.argmax(1)
    precision, recall, f1, _ = reference.precision_recall_fscore_support(truth, guess)
    assert result["accuracy"] == reference.accuracy_score(truth, guess)
    assert result["confusion"] == reference.confusion_matrix(truth, guess).tolist()
    for key, values in (("precision", precision), ("recall", recall), ("f1", f1)):
        assert [scores[key] for scores in result["per_class"].values()] == pytest.approx(values)


def test_wilson_interval():
    assert wilson_interval(81, 100) == pytest.approx((0.7222, 0.8749), abs=1e-4)


def test_calibration_undoes_overconfidence_and_a_shifted_threshold():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 2, 4000)
    labels = (rng.random(4000) < 1 / (1 + np.exp(-honest))).astype(int)
    logits = np.stack([np.zeros(4000), 3 * honest - 2], axis=1)[:, None]
    fitted = calibrate(logits, labels, 1, fit_threshold=True, answered=0.9)
    assert (fitted["temperature"], fitted["fog_bias"]) == pytest.approx((3, 2), abs=0.35)
    verdicts = calibrated(logits, fitted["temperature"], fitted["fog_bias"])[:, 0]
    assert calibration_error(verdicts.max(1), verdicts.argmax(1) == labels) < 0.03
    assert (verdicts.max(1) >= fitted["min_confidence"]).mean() == pytest.approx(0.9, abs=0.01)
