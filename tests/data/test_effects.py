"""Generated cards, lens faults and precipitation."""

import cv2
import numpy as np
import pytest

from roadweather.data.cards import add_caption, draw_card
from roadweather.data.ground import road_mask, vanishing_point
from roadweather.data.lens import add_drops, obstruct, veil
from roadweather.data.precipitation import (
    add_rainfall,
    add_snowfall,
    snow_cover,
    snowy_verges,
    wet_road,
)


def card_over(frame, rng):
    return draw_card(len(frame), rng, frame)


EFFECTS = (
    *(card_over, add_caption, obstruct, veil, add_drops),
    *(wet_road, snow_cover, snowy_verges, add_snowfall, add_rainfall),
)
NEAR_ROAD, VERGE, VEHICLE = np.s_[100:125, 35:55], np.s_[45:70, :18], np.s_[74:80, 70:76]


def dry_road(apex=64):
    """Asphalt between grass, with edge lines that meet at (apex, 0) and one red vehicle."""
    frame = np.full((128, 128, 3), (70, 110, 45), np.uint8)
    corners = np.array([[0, 127], [apex, 0], [127, 127]], np.int32)
    cv2.fillPoly(frame, [corners], (120, 120, 122))
    cv2.polylines(frame, [corners], False, (230, 230, 230), 1, cv2.LINE_AA)
    frame[70:84, 66:80] = (170, 20, 20)
    frame[73:77, 68:78] = (20, 20, 25)
    return cv2.add(frame, np.random.default_rng(0).integers(0, 8, frame.shape, np.uint8))


def samples(effect, frame=None, count=20):
    frame = dry_road() if frame is None else frame
    return np.stack([effect(frame, np.random.default_rng(seed)) for seed in range(count)])


def changed_share(pictures, frame, by=0):
    return (np.abs(pictures.astype(int) - frame).max(-1) > by).mean((1, 2))


@pytest.mark.parametrize("effect", EFFECTS)
@pytest.mark.parametrize("side", [32, 33, 75, 224, 256])
def test_an_effect_depends_on_the_seed_alone_and_leaves_its_input(effect, side):
    frame = cv2.resize(dry_road(), (side, side))
    before = frame.copy()
    first, again, other = (effect(frame, np.random.default_rng(side + n)) for n in (0, 0, 1))
    assert (first.shape, first.dtype) == (frame.shape, np.uint8)
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert np.array_equal(frame, before) and not np.shares_memory(first, frame)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("effect", EFFECTS)
def test_an_effect_takes_any_side_and_frames_with_no_road(effect):
    rng = np.random.default_rng(0)
    for side in rng.integers(32, 257, 6):
        for low, high in ((0, 1), (255, 256), (0, 256)):
            frame = rng.integers(low, high, (side, side, 3), np.uint8)
            assert effect(frame, rng).shape == frame.shape


def test_cards_are_varied_and_never_blank():
    cards = np.stack([draw_card(96, np.random.default_rng(seed)) for seed in range(300)])
    assert np.ptp(cards, axis=(1, 2)).max(1).min() > 15
    assert len(np.unique(np.median(cards, (1, 2)) // 64, axis=0)) > 20


def test_a_caption_leaves_most_of_the_picture():
    covered = changed_share(samples(add_caption, count=200), dry_road())
    assert covered.min() > 0 and covered.max() < 0.25


def test_an_obstruction_hides_most_of_the_picture_and_is_not_an_even_grey():
    blocked = samples(obstruct, count=100)
    assert changed_share(blocked, dry_road()).min() > 0.45
    assert np.median(changed_share(blocked, dry_road(), by=10)) > 0.7
    bright = blocked[blocked.mean((1, 2, 3)) > 80]
    assert bright.std((1, 2, 3)).min() > 10


def test_a_veil_lowers_contrast_as_much_near_as_far():
    stripes = np.zeros((128, 128, 3), np.uint8)
    stripes[:, np.arange(128) // 8 % 2 == 0] = 200
    veiled = samples(veil, stripes, 40)
    far, near = (veiled[:, rows].std(2).mean((1, 2)) / 100 for rows in (np.s_[:32], np.s_[96:]))
    assert min(far.min(), near.min()) > 0.25 and max(far.max(), near.max()) < 0.95
    assert far.mean() == pytest.approx(near.mean(), abs=0.05)


def test_drops_leave_most_of_the_picture():
    covered = changed_share(samples(add_drops), dry_road(), by=10)
    assert covered.min() > 0.002 and covered.max() < 0.4


def test_the_road_mask_takes_asphalt_but_no_grass_or_vehicle():
    road = road_mask(dry_road())
    assert road[NEAR_ROAD].mean() > 0.9
    assert road[VERGE].mean() < 0.1 and road[VEHICLE].mean() < 0.1


@pytest.mark.parametrize("apex", [20, 64, 108])
def test_the_vanishing_point_is_where_the_edges_meet(apex):
    frame = dry_road(apex)
    assert vanishing_point(frame, road_mask(frame)) == pytest.approx((apex / 128, 0), abs=0.15)


def test_a_wet_road_is_darker_nearby_and_unevenly_glossy():
    wet, dry = samples(wet_road).mean(-1), dry_road().mean(-1)
    assert wet[:, *NEAR_ROAD].mean() < dry[NEAR_ROAD].mean()
    assert wet[:, *NEAR_ROAD].std((1, 2)).mean() > 2 * dry[NEAR_ROAD].std()


def test_snow_cover_whitens_road_and_verge_and_leaves_a_vehicle_visible():
    snowy, dry = samples(snow_cover), dry_road()
    assert snowy[:, *NEAR_ROAD].mean() > dry[NEAR_ROAD].mean() + 30
    assert snowy[:, *VERGE].mean() > 150 and snowy[:, *VEHICLE].mean() < 110


def test_snowy_verges_leave_the_road_dark():
    snowy = samples(snowy_verges)
    assert snowy[:, *VERGE].mean() > 150
    assert snowy[:, *NEAR_ROAD].mean((1, 2, 3)).max() < dry_road()[NEAR_ROAD].mean()


@pytest.mark.parametrize("effect", [add_snowfall, add_rainfall])
def test_what_falls_at_night_is_brighter_near_a_lamp(effect):
    night = np.full((128, 128, 3), 15, np.uint8)
    night[50:78, 20:36] = 255
    added = samples(effect, night).astype(int) - night
    assert added[:, 50:78, 37:44].mean() > 2 * added[:, 50:78, 100:].mean() > 0
