import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from roadweather import Predictor
from roadweather.data.fog import add_fog
from roadweather.runs.folder import read_rows
from tests.helpers import FOLDER, json_lines, metrics


def test_run_folder_checkpoint_and_export_agree_on_full_size_files(cli, train, scene):
    for split, count in (("train", 6), ("test", 3)):
        for weather in ("rainy", "sunny"):
            Path("photos", split, weather).mkdir(parents=True)
            for seed in range(count):
                scene(weather, seed + 10 * count, (1920, 1080)).save(
                    f"photos/{split}/{weather}/{seed}.jpg"
                )
    run = train("data.root=photos", "export=fp32", base=FOLDER)
    assert (
        json.loads(cli("eval", run, "photos", "--json").out)["accuracy"]
        == metrics(run)["test/accuracy"]
    )
    shutil.copy(run / "model.onnx", "alone.onnx")
    predictor = Predictor("alone.onnx")
    for row in read_rows(run / "predictions.csv"):
        assert predictor.predict(row["path"]).probabilities["sunny"] == pytest.approx(
            float(row["p_sunny"]), abs=1e-3
        )
    assert str(Path.cwd()).encode() not in Path("alone.onnx").read_bytes()


def test_api_takes_paths_images_and_arrays(weather_run, scene):
    image, predictor = scene("snowy"), Predictor(weather_run)
    image.save("photo.png")
    sources = ["photo.png", Path("photo.png").read_bytes(), image, np.asarray(image)]
    results = list(predictor.predict_many(sources))
    assert {(result.label, result.confidence) for result in results} == {
        ("snowy", results[0].confidence)
    }
    assert predictor.predict("missing.jpg").status == "error"


def test_rows_come_in_order_and_a_broken_file_does_not_stop_them(cli, weather_run, photos):
    photos({"a": ("snowy", 30), "b/deep": ("rainy", 1)})
    Path("photos/a/3.jpg").write_bytes(b"not an image")
    words = ["predict", "photos/b", "photos/a/*.jpg", "nothing/*.jpg", "--model", weather_run]
    rows = json_lines(cli(*words, "--format", "jsonl", code=1).out)
    assert [row["path"] for row in rows] == [
        "photos/b/deep/0.jpg",
        *sorted(map(str, Path("photos/a").iterdir())),
        "nothing/*.jpg",
    ]
    assert [(row["path"], row["label"]) for row in rows if row["status"] == "error"] == [
        ("photos/a/3.jpg", None),
        ("nothing/*.jpg", None),
    ]
    assert sum(rows[0]["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    table = list(csv.DictReader(io.StringIO(cli(*words, "--format", "csv", code=1).out)))
    assert [row["label"] or None for row in table] == [row["label"] for row in rows]


def test_names_stay_text(cli, weather_run, scene):
    scene().save("=cmd(1)\x1b[31m.jpg")
    assert "\x1b" not in cli("predict", ".", "--model", weather_run).out
    assert "\n'=cmd" in cli("predict", ".", "--model", weather_run, "--format", "csv").out


def test_save_never_overwrites(cli, fog_run, photos):
    photos({".": ("foggy", 1), "a": ("foggy", 1), "b": ("sunny", 1)})
    original = Path("photos/0.jpg").read_bytes()
    rows = json_lines(
        cli("predict", "photos", "--model", fog_run, "--save", "photos", "--format", "jsonl").out
    )
    assert [len(row["blocks"]) for row in rows] == [9, 9, 9]
    assert Path("photos/0.jpg").read_bytes() == original
    assert sorted(file.name for file in Path("photos").glob("*.jpg")) == [
        "0-2.jpg",
        "0-3.jpg",
        "0-4.jpg",
        "0.jpg",
    ]


@pytest.mark.parametrize("level", [0, 5, 128, 255])
def test_an_empty_frame_is_unusable_despite_noise_and_a_time_stamp(fog_run, level):
    noise = np.random.default_rng(0).normal(level, 3, (360, 640, 3))
    image = Image.fromarray(noise.clip(0, 255).astype(np.uint8))
    ImageDraw.Draw(image).text(
        (10, 8), "2027-01-04 03:12:44 CAM 7", "white" if level < 200 else "black", font_size=22
    )
    result = Predictor(fog_run).predict(image)
    assert (result.status, result.label) == ("unusable", None)


@pytest.mark.parametrize("model", ["weather", "fog"])
def test_shipped_models_call_dense_fog_fog(model, scene):
    clear, predictor = np.asarray(scene()), Predictor(model)
    assert predictor.predict((0.1 * clear + 0.9 * 185).astype(np.uint8)).label == "foggy"
    assert predictor.predict(add_fog(clear, "realistic", np.random.default_rng(1))).label == "foggy"
    assert predictor.predict(clear).label in ("sunny", "clear")


def test_shipped_fog_model_reports_a_bank_over_a_third_of_the_frame(scene):
    frame = np.array(scene())
    frame[:, :85] = 0.25 * frame[:, :85] + 0.75 * 205
    result = Predictor("fog").predict(frame)
    assert result.label == "foggy"
    assert {block.column for block in result.blocks if block.label == "foggy"} == {0}


def test_eval_maps_labels_and_counts_what_it_skips(cli, weather_run, photos):
    photos({"a": ("snowy", 3), "b": ("sunny", 3)})
    rows = [
        "photos/a/0.jpg;Snow;A",
        "photos/a/1.jpg;white;A",
        "photos/a/2.jpg;;A",
        "photos/b/0.jpg;clear;B",
        "photos/b/1.jpg;snowy;B",
    ]
    Path("labels.csv").write_text("\n".join(["path;label;camera", *rows]))
    assert "'white' is none of the classes" in cli("eval", weather_run, "labels.csv", code=1).err
    result = json.loads(
        cli("eval", weather_run, "labels.csv", "--map", "white=snowy", "--json").out
    )
    assert (result["n"], result["skipped"], result["accuracy"]) == (4, 1, 0.75)
    assert result["per_class"]["snowy"]["recall"] == pytest.approx(2 / 3)
    assert result["groups"] == {"a": {"accuracy": 1, "n": 2}, "b": {"accuracy": 0.5, "n": 2}}
    assert [mistake["path"] for mistake in result["mistakes"]] == ["photos/b/1.jpg"]
    Path("photos/a/0.jpg").unlink()
    assert (
        "unreadable" in cli("eval", weather_run, "labels.csv", "--map", "white=snowy", code=1).out
    )


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_damaged_model_is_an_error(cli, content):
    for name in ("model.onnx", "best.ckpt"):
        Path(name).write_bytes(content)
    assert "damaged" in cli("predict", ".", "--model", "model.onnx", code=1).err
    assert "damaged" in cli("export", "best.ckpt", "-o", "out.onnx", code=1).err


def test_inference_loads_no_torch_and_switches_telemetry_off(weather_run, scene):
    scene().save("photo.jpg")
    script = f"""
import os, sys
from roadweather import Predictor
assert Predictor({str(weather_run)!r}).predict("photo.jpg").label
assert not {{"torch", "pytorch_lightning"}} & sys.modules.keys()
assert os.environ["OPENVINO_TELEMETRY_OPTOUT"] == "1"
"""
    subprocess.run([sys.executable, "-c", script], check=True, env={})


def test_eval_counts_rows_outside_the_split_and_scores_each_camera(cli, weather_run, table):
    table("label,split,camera_id", lambda n, weather: f"{weather},{'test' * (n < 8)},c{n % 2}")
    result = json.loads(cli("eval", weather_run, "labels.csv", "--json").out)
    assert (result["n"], result["left_out"]) == (8, {"none": 12})
    assert result["groups"].keys() == {"c0", "c1"}
    assert "12 without a split" in cli("eval", weather_run, "labels.csv").out


def test_int8_without_onnx_runtime_names_the_python_version(cli, weather_run, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert f"Python 3.{sys.version_info.minor}" in cli("export", weather_run, "--int8", code=1).err
