"""One network with several heads, from training to every command that takes its result."""

import csv
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from roadweather import Predictor
from roadweather.data.labels import quantity_for
from roadweather.nets.heads import calibrated, standardised
from roadweather.runs.folder import RunFolder, read_rows
from tests.helpers import FOLDER, ROOT, json_lines, metrics, write_video


def banked(scene, opacity):
    frame = np.array(scene())
    frame[:, :171] = (1 - opacity) * frame[:, :171] + opacity * 210
    return Image.fromarray(frame)


def test_one_network_learns_weather_fog_by_block_and_density(heads_run):
    scores = metrics(heads_run)
    assert scores["test/accuracy"] == scores["test/weather/accuracy"] > 0.9
    assert scores["test/fog/block_f1"] > 0.8 and scores["test/density/spearman"] > 0.8
    assert 0.65 < scores["test/density/in_interval"] < 0.97
    # Each head is scored on the frames that have its label.
    assert [scores[f"test/{name}/n"] for name in ("weather", "fog", "density")] == [40, 70, 60]


def test_the_export_agrees_with_the_run_on_every_head(heads_run):
    predictor = Predictor(heads_run)
    rows = [row for row in read_rows(heads_run / "predictions.csv") if not row["variant"]]
    for row in rows[::5]:
        heads = predictor.predict(row["path"]).heads
        assert heads["weather"].confidence == pytest.approx(float(row["confidence"]), abs=1e-3)
        assert heads["fog"].probabilities["foggy"] == pytest.approx(
            float(row["fog/p_foggy"]), abs=1e-3
        )
        assert heads["density"].high == pytest.approx(float(row["density/high"]), abs=1e-3)


def test_predict_gives_every_head_in_every_format(cli, heads_run, scene):
    banked(scene, 0.85).save("bank.png")
    words = ["predict", "bank.png", "missing.png", "--model", heads_run, "--save", "drawn"]
    row, missing = json_lines(cli(*words, "--format", "jsonl", code=1).out)
    fog, density = row["heads"]["fog"], row["heads"]["density"]
    assert row["probabilities"] == row["heads"]["weather"]["probabilities"]
    marks = [block["foggy"] for block in fog["blocks"]]
    assert fog["label"] == "foggy" and np.mean(marks[::3]) > 0.5 > np.mean(marks[2::3])
    assert density["low"] < density["value"] < density["high"]
    assert density["value"] == pytest.approx(0.85 * 2 / 3, abs=0.2)
    assert missing["heads"]["density"]["status"] == "error"
    first, _ = csv.DictReader(io.StringIO(cli(*words, "--format", "csv", code=1).out))
    assert (first["fog/label"], float(first["density/value"])) == ("foggy", density["value"])
    assert re.search(r"fog: foggy .*[#.]{3}/.*density: 0\.\d", cli(*words, code=1).out)


def test_eval_scores_the_head_that_is_asked_for(cli, heads_run, scene):
    rows = ["path,weather,fog,density"]
    for number, opacity in enumerate([0, 0, 0.5, 0.7, 0.9]):
        banked(scene, opacity).save(f"{number}.png")
        classes = ",fog" if opacity else "sun,clear"
        rows.append(f"{number}.png,{classes},{opacity * 2 / 3}")
    Path("labels.csv").write_text("\n".join(rows))

    def scored(*words):
        return json.loads(cli("eval", heads_run, "labels.csv", "--json", *words).out)

    assert (scored()["n"], scored()["skipped"]) == (2, 3)
    assert scored("--head", "fog")["accuracy"] >= 0.8
    assert scored("--head", "density")["spearman"] > 0.8
    assert "Mean absolute error" in cli("eval", heads_run, "labels.csv", "--head", "density").out
    assert "only: weather, fog, density" in cli("eval", heads_run, ".", "--head", "x", code=1).err


def test_the_report_has_a_column_for_each_head(cli, heads_run):
    cli("report", heads_run, "-o", "report")
    (row,) = read_rows(Path("report/single-runs.csv"))
    for key in ("test/accuracy", "test/fog/accuracy", "test/density/mean_error"):
        assert float(row[key]) == metrics(heads_run)[key]


def test_each_choice_has_its_own_camera_state(cli, heads_run, scene):
    write_video("clip.mp4", [scene("snowy", number) for number in range(8)], rate=2)
    Path("cameras.yaml").write_text("cameras: {road: {source: clip.mp4, min_confidence: 0.5}}")
    events = json_lines(cli("watch", "cameras.yaml", "--model", heads_run).out)
    assert {event["model"]: event["state"] for event in events} == {
        "weather": "snowy",
        "fog": "clear",
    }
    assert events[1]["fog_share"] < 0.3


def test_several_heads_can_be_fine_tuned_from_the_onnx_file(train, heads_run):
    words = [
        "data=scenes",
        "data.scenes=10",
        "trainer.max_epochs=1",
        "optimizer.lr=1e-5",
        "logger=none",
    ]
    run = train(f"init={heads_run / 'model.onnx'}", "export=null", base=words)
    assert metrics(run)["test/fog/block_accuracy"] > 0.8


def test_partly_labelled_tables_train_a_choice_and_a_quantity(cli, train, table, photos):
    table("Surface,other", lambda n, weather: f"{weather * (n % 5 > 0)},x", count=40)
    photos({"foggy": ("foggy", 60), "sunny": ("sunny", 60)}, "more")
    rows = [
        f"more/{name}/{n}.jpg,{metres + n}"
        for name, metres in (("foggy", 100), ("sunny", 9000))
        for n in range(21, 60)
    ]
    Path("more.csv").write_text("\n".join(["path,visibility m", *rows]))
    words = [
        "data.root=labels.csv",
        "data.extra=[{root:more.csv}]",
        "trainer.max_epochs=8",
        "export=fp32",
    ]
    run = train(*words, "data.heads=[surface,visibility_m]", base=FOLDER)
    assert (
        metrics(run)["val/surface/accuracy"] > 0.6 and metrics(run)["val/visibility_m/skill"] > 0.3
    )
    near, far = (
        Predictor(run).predict(f"photos/{name}/0.jpg").heads["visibility_m"]
        for name in ("foggy", "sunny")
    )
    assert 0 < near.low < near.value < far.value
    assert (
        "no column depth" in cli("train", *FOLDER, *words, "data.heads=[surface,depth]", code=1).err
    )


def test_a_quantity_alone_is_trained_ranked_and_predicted(cli, table):
    table("metres", lambda n, weather: n + (100 if weather == "foggy" else 900))
    words = ["-m", *FOLDER, "data.root=labels.csv", "data.heads=[metres]", "hydra.sweep.dir=sweep"]
    assert "1     seed=" in cli("train", *words, "seed=0,1", "export=fp32").out
    assert "mean error" in Path(cli("report", "sweep").out.strip()).read_text()
    job = RunFolder(next(Path("sweep").glob("*seed0*")))
    assert "metres: " in cli("predict", "photos/foggy/0.jpg", "--model", job.path).out


def test_only_data_sets_and_one_baseline_know_the_name_of_a_head():
    package = ROOT / "src/roadweather"
    generic = [*package.glob("[acinrstw]*/*.py")]
    allowed = {
        "levels.py",
        "names.py",
        "upgrades.py",
        "dark_channel.py",
        "modules.py",
        "model_files.py",
        "options.py",
        "reproduce.py",
        "road.py",
    }
    knowing = {
        file.name for file in generic if re.search(r'"(fog|foggy|density)"', file.read_text())
    }
    assert knowing <= allowed and len(generic) > 80


def test_its_features_can_rank_labels(cli, heads_run, table):
    findings = json.loads(cli("audit", table(), "--model", heads_run, "--json").out)
    assert len(findings["suspect_labels"]) == 2


def test_a_wide_quantity_is_learnt_as_ratios_despite_a_stray_zero():
    values = np.append(np.geomspace(100, 20000, 99), 0)
    head = quantity_for("metres", values)
    assert head.log and standardised(head, torch.tensor(values)).abs().max() == pytest.approx(5)
    share = quantity_for("share", np.array([0, 0, 0.5, 1]))
    assert not share.log and calibrated(share, torch.tensor([-9.0])).tolist() == [0, 0, 0]
