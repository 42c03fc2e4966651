"""`eval` on a model with the heads of `road` whose answers the test dictates by colour."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

from roadweather.nets.model import Model
from roadweather.schema.card import Card
from roadweather.schema.road import HEADS
from roadweather.training.export import export


class ByColour(nn.Module):
    """Red is the fog's log-odds, in tenths from 128. Much blue is a placeholder card."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Conv2d(3, 16, 1)
        weights = torch.zeros(16, 4)  # of red, green, blue and 1
        fog = torch.tensor([25.5, 0, 0, -12.8])
        weights[0] = weights[5] = fog  # the class foggy of `weather` and of `fog`
        weights[9] = -fog / 4  # visibility is 2000 m x exp(-fog / 2)
        weights[[3, 6, 11, 13], 3] = torch.tensor([0.1, 3, 9, 9])  # sunny, dry, day, ok
        weights[[1, 2], 3] = -9
        weights[15, 2] = 20
        self.layer.weight.data, self.layer.bias.data = weights[:, :3, None, None], weights[:, 3]

    def forward(self, images):
        return self.layer(images).mean(dim=(2, 3))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    heads = list(HEADS)
    heads[1] = replace(heads[1], min_confidence=0.8)
    heads[3] = replace(heads[3], margin=math.log(2) / 2)  # from half to twice the estimate
    path = tmp_path_factory.mktemp("eval") / "model.onnx"
    export(Model(ByColour(), Card(heads, 48, 16, calibrated=True)), path)
    return path


@pytest.fixture
def scored(cli, model):
    def run(*words, data="labels.csv"):
        return json.loads(cli("eval", model, data, "--json", *words).out)

    return run


def photo(name, fog):
    """`fog` may also be "card", or "flat" for a frame without any detail."""
    pixels = np.zeros((48, 48, 3), np.uint8)
    pixels[..., 0] = 168 if isinstance(fog, str) else round(128 + 10 * fog)
    pixels[..., 1] = 100 + np.arange(48) * (fog != "flat")
    pixels[..., 2] = 255 * (fog == "card")
    Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(name)
    return name


def write_table(header, rows):
    """Each row is what the model sees, and then its cells."""
    lines = [
        ",".join([photo(f"{n}.png", fog), *map(str, cells)]) for n, (fog, *cells) in enumerate(rows)
    ]
    Path("labels.csv").write_text("\n".join([f"path,{header}", *lines]))


def fog_at(metres):
    return -2 * math.log(metres / 2000)


def test_a_choice_gets_mean_recall_and_what_is_not_answered_is_not_wrong(scored):
    clear = [(fog, "clear") for fog in (-5, -5, -5, 5, 0.5, "card", "flat")]
    write_table("fog", [*clear, (5, "foggy")])
    result = scored("--head", "fog")
    assert (result["accuracy"], result["mean_recall"]) == pytest.approx((4 / 8, (3 / 7 + 1) / 2))
    assert (result["right_or_uncertain"], result["answered"], result["unusable"]) == (
        7 / 8,
        5 / 8,
        2,
    )


@pytest.mark.parametrize("column", ["visibility_m", "Visibility (metres)", "visibility"])
def test_a_quantity_finds_its_column_and_gets_errors_ranks_and_bands(scored, column):
    pairs = [(120, 100), (600, 500), (3600, 3000), (900, 4000), (20000, 60000), (40000, 50000)]
    write_table(f"label,{column}", [(fog_at(seen), "clear", true) for seen, true in pairs])
    result, capped = (scored("--head", "visibility", *cap) for cap in ([], ["--cap", "10000"]))
    assert (result["in_interval"], capped["in_interval"]) == (4 / 6, 5 / 6)
    assert capped["mean_error"] == pytest.approx((20 + 100 + 600 + 3100) / 6, rel=0.05)
    assert result["spearman"] == pytest.approx(1 - 6 * 4 / 210) and capped["spearman"] > 0.93
    assert result["median_ratio"] == pytest.approx(1, abs=0.05)
    assert result["median_factor"] == pytest.approx(1.22, abs=0.05)
    assert result["bands"]["accuracy"] == 5 / 6


def test_a_column_in_another_unit_is_not_taken_for_metres(cli, model):
    write_table("visibility_km", [(0, 2), (1, 1.2)])
    error = cli("eval", model, "labels.csv", "--head", "visibility", code=1).err
    assert "only: path, visibility_km" in error


def test_one_reading_of_zero_can_be_scored_and_shown(cli, model, scored):
    write_table("visibility_m", [(5, 0)])
    assert scored("--head", "visibility")["spearman_interval"] is None
    assert "In the right band" in cli("eval", model, "labels.csv", "--head", "visibility").out


def test_intervals_are_over_cameras_or_say_that_they_cannot_be(cli, model, scored):
    rows = [(5 if n < 8 else -5, "clear", f"c{n // 8}", f"2027-01-0{1 + n % 4}") for n in range(40)]
    write_table("fog,camera,time", rows)
    result = scored("--head", "fog")
    assert (result["cameras"], result["intervals_over"], result["accuracy"]) == (5, "cameras", 0.8)
    assert result["interval"][0] < 0.5  # over 40 photos it would be 0.65
    words = ["--head", "fog", "--where", "camera=c0", "--where", "Camera=C1"]
    text = cli("eval", model, "labels.csv", *words).out
    assert "16 photos of 2 cameras" in text
    assert "over the days of these cameras, and cannot speak for other cameras" in text
    assert scored(*words, "--where", "time=2027-01-02")["n"] == 4


def test_a_time_that_cannot_be_read_stops_only_the_baseline(cli, model, scored):
    write_table("weather,time", [(5, "fog", "dawn")])
    assert scored()["accuracy"] == 1
    assert "row 2: cannot read" in cli("eval", model, "labels.csv", "--baseline", code=1).err


def test_each_camera_learns_its_baseline_in_time_order_from_unlabelled_frames(cli, model, scored):
    rows = [(0.7, "clear", "veiled", "2027-01-09"), (6, "foggy", "veiled", "2027-01-10")]
    rows += [(0.7, "foggy", "clean", "2027-01-09"), (0.7, "foggy", "veiled", "")]
    for day in range(1, 6):
        rows += [(0.7, "", "veiled", f"2027-01-0{day}"), (-5, "", "clean", f"2027-01-0{day}")]
    write_table("label,camera,time", [*rows, (-5, "", "veiled", "2027-01-11")])
    for head in ("weather", "fog"):
        result = scored("--head", head, "--baseline")
        assert (result["without_baseline"]["accuracy"], result["accuracy"]) == (3 / 4, 1)
        assert (result["without_series"], result["skipped"]) == (1, 11)
    text = cli("eval", model, "labels.csv", "--head", "fog", "--baseline").out
    (line,) = (line for line in text.splitlines() if line.startswith("Recall of clear"))
    assert line.split()[3::4] == ["0.0%", "100.0%"]


def test_a_folder_is_dated_by_its_file_names(scored):
    for day in range(1, 8):
        photo(f"clear/cam_2027010{day}_0800.png", 0.7)
    result = scored("--head", "fog", "--baseline", data=".")
    assert result["without_baseline"]["accuracy"] == 0 and 0.5 < result["accuracy"] < 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("labels.csv --cap 5", "a head that is a quantity"),
        ("labels.csv --baseline", "needs each camera's times"),
        ("labels.csv --baseline --head surface", "only: weather, fog, visibility"),
        ("labels.csv --where surface", "COLUMN=VALUE"),
        ("labels.csv --where site=a", "no column site, only: path, weather, surface"),
        ("labels.csv --where surface=wet", "no row with surface=wet"),
        (". --where surface=dry", "is a folder"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(cli, model, words, message):
    write_table("weather,surface", [(5, "fog", "dry")])
    assert message in cli("eval", model, *words.split(), code=1).err
