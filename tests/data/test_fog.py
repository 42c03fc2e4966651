import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from roadweather.data.augment import augment
from roadweather.data.camera import camera_effects
from roadweather.data.fog import add_fog, fog_bank, foggy_blocks

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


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
