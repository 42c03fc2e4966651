"""The names of the shipped model, and what bands and a screening head do to rows and events."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from roadweather import Predictor
from roadweather.cameras.camera import Camera
from roadweather.cameras.channels import Models
from roadweather.cameras.judge import Judge
from roadweather.cameras.sources.readings import Picture
from roadweather.inference.runtime import Runtime
from roadweather.nets.model import Model
from roadweather.runs.model_files import SHIPPED
from roadweather.schema.card import Card
from roadweather.schema.heads import Choice, Quantity
from roadweather.schema.road import HEADS
from roadweather.training.export import export
from tests.helpers import json_lines, write_video

NAMES = [head.name for head in HEADS]
NEAR, FAR, CARD = (40, 40, 90), (40, 215, 90), (215, 215, 90)


class Colours(torch.nn.Module):
    """Sees further in a greener picture, and takes a red one for a card."""

    def forward(self, images):
        red, green, _ = (images.mean((2, 3)) - 0.5).split(1, dim=1)
        return torch.cat([9 * green, -20 * red, 20 * red], dim=1)


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    sight = Quantity("sight", centre=7, log=True, margin=0.5, unit="metres", edges=[200, 5000])
    card = Card([sight, Choice("view", ["ok", "card"], screens=True)], 32, 32, calibrated=True)
    file = tmp_path_factory.mktemp("colours") / "model.onnx"
    export(Model(Colours(), card), file)
    return file


def painted(colour, seed=0):
    grain = np.random.default_rng(seed).integers(-30, 30, (8, 8, 1))
    return Image.fromarray((grain + colour).astype(np.uint8)).resize((64, 64))


def test_every_format_gives_metres_and_the_band(cli, colours):
    painted(NEAR).save("near.png")
    words = ["predict", "near.png", "--model", colours, "--format"]
    (row,) = json_lines(cli(*words, "jsonl").out)
    assert row["low"] < row["metres"] == row["heads"]["sight"]["metres"] < row["high"] < 200
    (cells,) = csv.DictReader(io.StringIO(cli(*words, "csv").out))
    assert (float(cells["metres"]), cells["label"]) == (row["metres"], "under_200")
    line = cli(*words, "table").out.splitlines()[1]
    assert line.startswith("under_200") and " metres (" in line


def test_a_screened_picture_keeps_only_the_screens_answer(colours):
    result = Predictor(colours).predict(painted(CARD))
    assert (result.status, result.error, result.metres) == ("unusable", "the view is card", None)
    assert (result.heads["sight"].status, result.heads["view"].label) == ("unusable", "card")


def test_bands_are_states_and_a_screened_picture_is_no_signal(cli, colours):
    stretches = [colour for colour in (FAR, NEAR, CARD) for _ in range(6)]
    video = write_video("clip.mp4", [painted(each, n) for n, each in enumerate(stretches)], rate=1)
    words = ["watch", video, "--model", colours, "--hold", "3", "--timeline", "out.png"]
    events = json_lines(cli(*words).out)
    sight = [event for event in events if event["model"] == "sight"]
    assert [event["state"] for event in sight] == ["over_5000", "under_200", "no_signal"]
    assert sight[1]["metres"] < 200 and Path("out.png").exists()
    assert [event["state"] for event in events if event["model"] == "view"] == ["ok", "card"]


@pytest.mark.parametrize("name", ["road", "weather", "fog"])
def test_the_view_of_road_screens_under_each_name(name, scene):
    predictor = Predictor(name)
    outputs = predictor.outputs(np.asarray(scene("foggy")))

    def seen(*view):
        result = predictor.interpret(outputs | {"view": np.array([view])})
        return result.status, result.label, result.error

    assert seen(1, 0, 0)[1:] == ("foggy", None)
    assert seen(0.1, 0.9, 0) == ("unusable", None, "the view is obstructed")
    assert seen(0.34, 0.33, 0.33) == ("uncertain", "foggy", None)


@pytest.mark.parametrize("name", ["weather", "fog"])
def test_a_head_by_name_is_a_model_of_that_head_alone(cli, name, scene):
    scene("foggy").save("photo.png")
    (whole,) = json_lines(cli("predict", "photo.png", "--format", "jsonl").out)
    (alone,) = json_lines(cli("predict", "photo.png", "--format", "jsonl", "--model", name).out)
    answer = whole["heads"][name]
    assert list(whole["heads"]) == NAMES
    assert alone == {"path": "photo.png", **answer, "heads": {name: answer}}
    assert "/" not in cli("predict", "photo.png", "--format", "csv", "--model", name).out
    card = Predictor(name).card
    assert (card.classes, card.input_size) == (list(answer["probabilities"]), 192)


def test_weather_and_fog_share_one_pass(scene, monkeypatch):
    predictors, image, passes = [Predictor("weather"), Predictor("fog")], scene("foggy"), []
    apart = [predictor.predict(image) for predictor in predictors]
    camera = Camera(name="a", source="rtsp://127.0.0.1/a")
    judge = Judge(camera, Models(predictors, Predictor).channels(camera))
    run = Runtime.__call__
    monkeypatch.setattr(Runtime, "__call__", lambda *both: passes.append(1) or run(*both))
    assert judge(Picture(lambda: image, 0.0, True), 0, 30).answers == apart
    assert len(passes) == 1


def test_watch_tells_of_further_heads_only_on_request(cli, scene):
    video = write_video("clip.mp4", [scene("foggy", seed) for seed in range(4)], rate=1)
    for words, names in (([], NAMES[:2]), (["--model", "road"], NAMES)):
        events = json_lines(cli("watch", video, *words).out)
        assert {event["model"] for event in events} == set(names)


def test_models_lists_every_name_with_the_heads_that_its_file_has(cli):
    rows = {line.split()[0]: line for line in cli("models").out.splitlines()[1:]}
    assert list(rows) == ["road", "road-large", "weather", "fog"]
    assert " ".join(head.name for head in Predictor().card.heads) in rows["road"]


def test_export_copies_road_and_refuses_one_of_its_heads(cli):
    cli("export", "road", "-o", "box.onnx")
    assert Path("box.onnx").read_bytes() == SHIPPED["road"].read_bytes()
    assert "export road" in cli("export", "fog", "-o", "box.onnx", code=1).err
    assert "-o FILE" in cli("export", "road", code=1).err
