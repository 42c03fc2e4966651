import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadweather import CameraBaseline, Choice
from roadweather.schema.errors import InputError, NewerFormatError
from roadweather.schema.road import HEADS
from tests.test_docs import blocks

START = datetime(2027, 1, 1, 20, tzinfo=UTC)
# The log-odds of fog that a model gives.
CLEAR, VEILED, THIN, DENSE = -4, 0.7, 2, 6


def outputs(fog, night=False, card=False):
    foggy = 1 / (1 + np.exp(-np.broadcast_to(fog, 9)))
    share, metres = foggy.mean(), 1500 * np.exp(-0.5 * np.mean(fog))
    return {
        "weather": np.array([[share, *((1 - share) * np.array([0.2, 0.1, 0.7]))]]),
        "fog": np.stack([1 - foggy, foggy], axis=1),
        "surface": np.array([[0.8, 0.1, 0.1]]),
        "visibility": metres * np.array([[1, 0.5, 2]]),
        "light": np.eye(2)[[int(night)]],
        "view": np.eye(3)[[2 * card]],
    }


class Camera:
    def __init__(self):
        self.baseline, self.now = CameraBaseline(HEADS), START

    def see(self, fog, hours=1, step=1, **kind):
        """The corrected outputs of a frame each `step` hours."""
        seen = []
        for _ in range(round(hours / step)):
            seen.append(self.baseline.update(self.now, outputs(fog, **kind)))
            self.now += timedelta(hours=step)
        return seen

    def days(self, fog, count, **kind):
        return self.see(fog, 24 * count, step=6, **kind)


def is_foggy(seen):
    return HEADS[1].vote(seen["fog"]).argmax() == 1


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


@pytest.fixture
def veiled():
    camera = Camera()
    camera.days(VEILED, 5)
    return camera


def test_a_veil_is_taken_off_fog_weather_and_visibility_alike(veiled):
    raw, (seen,) = outputs(VEILED), veiled.see(VEILED)
    assert is_foggy(raw) and not is_foggy(seen)
    assert (raw["weather"].argmax(), seen["weather"].argmax()) == (0, 3)
    assert seen["weather"].sum() == pytest.approx(1)
    value, low, high = seen["visibility"][0]
    assert raw["visibility"][0, 0] < 1100 and value > 5000 and low < value < high
    assert seen["surface"].tolist() == raw["surface"].tolist()


def test_dense_fog_behind_a_veil_is_still_fog_and_keeps_its_visibility(veiled):
    (seen,) = veiled.see(DENSE)
    assert is_foggy(seen) and seen["weather"].argmax() == 0
    assert seen["visibility"] == pytest.approx(outputs(DENSE)["visibility"], rel=0.2)


def test_only_the_blocks_that_always_look_foggy_are_corrected():
    camera, pale_sky = Camera(), np.repeat([1, CLEAR, CLEAR], 3)
    camera.days(pale_sky, 5)
    (seen,) = camera.see(1)
    assert seen["fog"].argmax(axis=1).tolist() == [0] * 3 + [1] * 6


def test_a_camera_that_starts_in_dense_fog_never_learns_it():
    assert all(same(seen, outputs(DENSE)) for seen in Camera().days(DENSE, 40))


def test_a_first_night_of_thin_fog_stays_fog_though_it_spans_two_dates():
    assert all(map(is_foggy, Camera().see(THIN, hours=24)))


@given(st.lists(st.floats(-1, 9), min_size=1, max_size=26))
def test_after_one_clear_day_weeks_of_any_fog_change_nothing(fogs):
    camera = Camera()
    camera.days(CLEAR, 1)
    for fog in fogs:
        assert same(camera.see(fog, hours=24, step=24)[0], outputs(fog))


def test_a_cleaned_lens_is_noticed_after_an_hour(veiled):
    veiled.see(CLEAR)
    assert same(veiled.see(VEILED)[0], outputs(VEILED))


def test_a_lens_that_gets_dirty_is_learnt_once_its_clean_days_are_forgotten():
    camera = Camera()
    camera.days(CLEAR, 2)
    assert not is_foggy(camera.days(VEILED, 29)[-1])


def test_day_and_night_are_kept_apart():
    camera = Camera()
    for _ in range(5):
        camera.see(CLEAR, hours=12, step=6)
        camera.see(VEILED, hours=12, step=6, night=True)
    assert is_foggy(camera.see(VEILED)[0]) and not is_foggy(camera.see(VEILED, night=True)[0])


def test_the_frame_rate_changes_nothing():
    def after(step):
        camera = Camera()
        for fog in (VEILED, -1, THIN):
            camera.see(fog, step=step)
        return camera.see(VEILED)[0]

    assert same(after(1), after(1 / 300)) and not same(after(1), outputs(VEILED))


@pytest.mark.parametrize("unusable", [outputs(CLEAR, card=True), outputs(np.nan)])
def test_an_unusable_frame_is_neither_learnt_nor_corrected(veiled, unusable):
    before = veiled.baseline.to_dict()
    assert veiled.baseline.update(veiled.now, unusable) is unusable
    assert veiled.baseline.to_dict() == before


@given(st.lists(st.tuples(st.floats(-50, 50), st.floats(-9, 9), st.booleans()), max_size=30))
def test_restoring_after_every_frame_changes_nothing_even_if_the_clock_jumps(frames):
    kept, restored, now = CameraBaseline(HEADS), CameraBaseline(HEADS), START
    for hours, fog, night in frames:
        now, raw = now + timedelta(hours=hours), outputs(fog, night)
        restored = CameraBaseline.from_dict(json.loads(json.dumps(restored.to_dict())), HEADS)
        seen = kept.update(now, raw)
        assert same(seen, restored.update(now, raw))
        assert (seen["fog"][:, 1] <= raw["fog"][:, 1] + 1e-9).all()


def test_the_state_stays_small():
    camera = Camera()
    for night in (False, True):
        camera.days(VEILED, 100, night=night)
    assert len(json.dumps(camera.baseline.to_dict())) < 8000


def test_a_state_that_does_not_fit_is_refused(veiled):
    stored = veiled.baseline.to_dict()
    with pytest.raises(NewerFormatError):
        CameraBaseline.from_dict({"format_version": 99}, HEADS)
    with pytest.raises(InputError, match="other heads"):
        CameraBaseline.from_dict(stored, HEADS[1:])
    for damaged in ([], stored | {"lights": {"day": {"days": "x"}}}):
        with pytest.raises(InputError, match="baseline"):
            CameraBaseline.from_dict(damaged, HEADS)


def test_a_model_needs_a_class_of_fog_and_nothing_else():
    baseline, raw = CameraBaseline([Choice("sky", ["sun", "Fog"])]), np.array([[0.4, 0.6]])
    seen = [baseline.update(START + timedelta(day), {"sky": raw}) for day in range(5)]
    assert [each["sky"].argmax() for each in (seen[0], seen[-1])] == [1, 0]
    with pytest.raises(InputError, match="no class foggy"):
        CameraBaseline(HEADS[2:])


def test_the_example_in_the_docs_runs(scene, capsys):
    scene("foggy").save("photo.jpg")
    exec(blocks("evaluation.md", "python")[0])
    assert capsys.readouterr().out.strip() in ("clear", "foggy")
