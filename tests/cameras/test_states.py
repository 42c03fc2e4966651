import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadweather.cameras.states import StateTracker
from roadweather.schema.prediction import Answer


def changes(*stretches, pace=1, hold=7, bar=0.8, is_twilight=False):
    """(time, state) for stretches of (label, confidence, pictures)."""
    tracker, found, now = StateTracker(hold, bar, alarm="foggy"), [(0, None)], 0
    for label, confidence, count in stretches:
        for _ in range(count):
            tracker.update(Answer("ok", label, confidence), now, pace, is_twilight)
            found += [(now, tracker.state)] * (tracker.state != found[-1][1])
            now += pace
    return found[1:]


def states(*stretches, **options):
    return [state for _, state in changes(*stretches, **options)]


@pytest.mark.parametrize(
    ("stretches", "expected"),
    [
        ([("sunny", 0.95, 9), ("foggy", 0.99, 4), ("sunny", 0.95, 9)], ["sunny"]),
        ([("foggy", 0.99, 1), ("sunny", 0.95, 9)], ["sunny"]),
        ([("sunny", 0.95, 9), ("foggy", 0.9, 9)], ["sunny", "foggy"]),
        ([("sunny", 0.95, 9), ("sunny", 0.7, 20)], ["sunny"]),
        ([("sunny", 0.95, 9), ("foggy", 0.55, 9)], ["sunny", "uncertain"]),
        (
            [("sunny", 0.95, 9), (None, None, 20), ("rainy", 0.9, 3)],
            ["sunny", "no_signal", "rainy"],
        ),
    ],
)
def test_states_change_only_for_good_reason(stretches, expected):
    assert states(*stretches) == expected


@pytest.mark.parametrize(("pace", "hold"), [(0.2, 7), (1, 7), (1, 60), (60, 600)])
def test_a_camera_with_many_pictures_needs_most_of_its_hold(pace, hold):
    count = round(2 * hold / pace)
    _, (time, state) = changes(("clear", 1, count), ("foggy", 1, count), pace=pace, hold=hold)
    assert state == "foggy" and 0.65 * hold <= time - count * pace <= hold


@pytest.mark.parametrize(
    ("pace", "confidence", "delay"), [(600, 0.85, 0), (60, 0.995, 0), (60, 0.85, 60)]
)
def test_a_slow_camera_alarms_on_its_first_or_second_picture(pace, confidence, delay):
    found = changes(("clear", 0.95, 10), ("foggy", confidence, 5), pace=pace)
    assert found == [(0, "clear"), (10 * pace + delay, "foggy")]


def test_one_damaged_picture_of_a_slow_camera_is_not_no_signal_but_two_are():
    fog = ("foggy", 1, 5)
    assert states(fog, (None, None, 1), fog, pace=60) == ["foggy"]
    assert states(fog, (None, None, 2), pace=60) == ["foggy", "no_signal"]


@pytest.mark.parametrize("pace", [1, 180])
def test_fog_that_thins_for_a_while_is_one_spell(pace):
    fog, minutes = ("foggy", 0.99, 3600 // pace), 60 / pace
    assert states(fog, ("clear", 0.6, round(15 * minutes)), fog, pace=pace) == ["foggy"]
    assert states(fog, ("clear", 0.6, round(25 * minutes)), pace=pace) == ["foggy", "uncertain"]


def test_fog_that_has_plainly_lifted_ends_within_the_hold():
    assert changes(("foggy", 1, 3600), ("clear", 0.9, 7))[-1] == (3605, "clear")


def test_twilight_needs_surer_fog_to_start_an_alarm_but_not_to_keep_it():
    dawn = {"pace": 180, "is_twilight": True}
    assert states(("foggy", 0.97, 9), ("clear", 0.95, 9), **dawn) == ["uncertain", "clear"]
    assert states(("foggy", 0.999, 1), ("foggy", 0.85, 30), **dawn) == ["foggy"]


def test_a_picture_that_stays_has_one_vote_and_decides_once_it_has_lasted():
    tracker = StateTracker(30, 0.8, alarm="foggy")
    tracker.update(Answer("ok", "clear", 0.9), 0, 1)
    assert tracker.is_pending
    tracker.repeat(2, 1)
    assert (tracker.state, tracker.is_pending) == ("clear", False)
    tracker.update(Answer("ok", "foggy", 1), 100, 1)
    for now in range(101, 130):
        tracker.repeat(now, 1)
    assert (tracker.state, tracker.is_pending) == ("clear", True)
    tracker.repeat(130, 1)
    assert tracker.state == "foggy"


STRETCHES = st.lists(
    st.tuples(st.sampled_from(["clear", "foggy", None]), st.floats(0.5, 1), st.integers(1, 9))
)


@given(STRETCHES, st.sampled_from([0.5, 1, 5, 60, 600]), st.sampled_from([0, 7, 20]))
def test_any_past_ends_in_the_state_of_lasting_sure_verdicts(past, pace, hold):
    assert states(*past, ("snowy", 0.9, 41), pace=pace, hold=hold)[-1] == "snowy"


@given(STRETCHES, st.sampled_from([1, 60, 600]))
def test_no_alarm_comes_without_a_sure_verdict(past, pace):
    doubtful = [(label, min(value, 0.79), count) for label, value, count in past]
    assert "foggy" not in states(*doubtful, pace=pace)


def test_a_pace_that_was_only_learnt_does_not_spare_a_picture_its_hold():
    tracker, found = StateTracker(7, 0.8, alarm="foggy"), []
    for now, label in [(0, "clear"), (60, "clear"), (120, "foggy"), (122, "clear"), (180, "foggy")]:
        tracker.update(Answer("ok", label, 1), now, 60, is_paced=False)
        found.append(tracker.state)
    tracker.repeat(187, 60)
    assert (found, tracker.state) == ([None, "clear", "clear", "clear", "clear"], "foggy")
