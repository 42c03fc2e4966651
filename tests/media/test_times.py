from datetime import UTC, datetime
from pathlib import Path

import pytest

from roadweather.media.label_table import Wanted
from roadweather.media.samples import read_samples
from roadweather.media.times import time_in_name
from roadweather.schema.errors import InputError

EVENING = datetime(2027, 1, 31, 20, 5, tzinfo=UTC)


def times_of(*cells, header="time"):
    rows = [f"{number}.jpg;fog;{cell}" for number, cell in enumerate(cells)]
    Path("labels.csv").write_text("\n".join([f"path;label;{header}", *rows]))
    return [sample.time for sample in read_samples(Path("labels.csv"), wanted=Wanted(dated=True))]


@pytest.mark.parametrize(
    "cell",
    [
        "2027-01-31T20:05",
        "2027-01-31 21:05:00.000+01:00",
        "2027-01-31 20:05:00 UTC",
        "2027/1/31 20:05",
        "20270131T200500Z",
        "31.01.2027 20:05",
        "31/01/27 20:05",
        "1/31/2027 8:05 pm",
        "Jan 31, 2027, 8:05 PM",
        "31-Jan-2027 20:05",
        "1801425900",
        "46418,836806",
    ],
)
def test_a_time_reads_the_same_however_it_is_spelt(cell):
    assert times_of(cell, "", "n/a") == [EVENING, None, None]


def test_the_date_may_have_its_own_column():
    assert times_of("31.1.2027;20:05", header="Date;Time") == [EVENING]


def test_one_plain_date_settles_whether_the_day_comes_first():
    assert times_of("01/02/2027", "31/01/2027")[0].month == 2
    assert times_of("01/02/2027", "01/31/2027")[0].month == 1
    with pytest.raises(InputError, match=r"row 3: '01/02/2027' could have the day or the month"):
        times_of("01/01/2027", "01/02/2027")


@pytest.mark.parametrize("cell", ["20:05", "17", "2027-02-30", "2027-01-31 25:00", "noon"])
def test_what_is_no_date_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match="row 3: cannot read the time"):
        times_of("2027-01-31", cell)


@pytest.mark.parametrize(
    "name",
    [
        "2027-01-31-20-05.jpg",
        "cam7_20270131_200500.jpg",
        "192.168.1.64_01_20270131200500123_TIMING.jpg",
        "2027-01-31 20.05.00.jpg",
        "2020-01-01/2027-01-31T2005.jpg",
        "2027-01-31/20-05.jpg",
        "2027/01/31/2005.jpg",
    ],
)
def test_a_file_name_gives_the_time(name):
    assert time_in_name(Path(name)) == EVENING


@pytest.mark.parametrize("name", ["IMG_2027.jpg", "20279999.jpg", "120270131.jpg"])
def test_a_serial_number_is_no_time(name):
    assert time_in_name(Path(name)) is None
