import math
import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadweather.schema.heads import INTERVAL, Quantity
from roadweather.schema.prediction import Answer

SIGHT = Quantity("sight", log=True, unit="metres", edges=[200, 1000, 5000])


def answer(value, factor, head=SIGHT):
    return Answer.of(head, np.array([[value, value / factor, value * factor]]))


@given(st.floats(1e-3, 1e9), st.floats(1, 1e3), st.booleans())
def test_the_label_is_the_band_of_the_value_and_the_bands_sum_to_one(value, factor, log):
    result = answer(value, factor, replace(SIGHT, log=log))
    at = SIGHT.bands.index(result.label)
    limits = [0, *SIGHT.edges, math.inf]
    assert limits[at] <= result.metres < limits[at + 1]
    assert result.confidence == result.probabilities[result.label]
    assert min(result.probabilities.values()) >= 0
    assert sum(result.probabilities.values()) == pytest.approx(1, abs=1e-4)


def test_a_band_that_is_the_interval_has_its_probability():
    assert answer(math.sqrt(200 * 1000), math.sqrt(5)).confidence == pytest.approx(INTERVAL, 1e-4)


@pytest.mark.parametrize(
    ("value", "factor", "status"),
    [(450, 2, "ok"), (450, 10, "uncertain"), (20_000, 10, "ok"), (6000, 10, "uncertain")],
)
def test_a_band_that_is_a_guess_is_uncertain(value, factor, status):
    assert answer(value, factor).status == status


def test_the_value_has_the_name_of_its_unit():
    result = pickle.loads(pickle.dumps(answer(450, 2)))
    assert result.metres == result.to_dict()["metres"] == result.value == 450
    assert result.caption == "450 metres (225 to 900)"
    assert Answer.withheld(SIGHT, "unusable").metres is None
    plain = answer(450, 2, Quantity("sight"))
    assert plain.label is None and not hasattr(plain, "metres")


def test_bands_by_block_describe_the_median_block():
    values = np.array([100, 400, 500, 9000])[:, None] * [1, 0.9, 1.1]
    result = Answer.of(replace(SIGHT, grid=2), values)
    assert (result.label, result.blocks[3].value, result.shares) == ("200_1000", 9000, [])
