"""What users stored with a released version must open in every later one.

tests/fixtures/vN holds runs on generated scenes as format version N wrote them, with `/HERE` for
their place. Never regenerate a folder: add one for each new version.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch

from roadweather import HeadsModule, Predictor
from roadweather.media.images import load_frame
from roadweather.runs.assembly import build_data
from roadweather.runs.folder import RunFolder, read_rows
from roadweather.schema.upgrades import FORMAT_VERSION
from tests.helpers import ROOT, metrics

FIXTURES = ROOT / "tests" / "fixtures"
TABLE = ["data=folder", "data.root=labels.csv", "data.frame_size=32", "data.batch_size=4"]
SWEEP = ["train", "-m", *TABLE, "logger=none", "trainer.max_epochs=1", "hydra.sweep.dir=sweep"]
NETWORK = ["data.image_size=32", "model.blocks=1", "model.head=avg"]


@pytest.fixture
def stored():
    return Path(shutil.copytree(FIXTURES / "v1", "stored"))


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def on_table(request):
    """Runs on a table. That of version 1 is unsorted, and its columns are now read otherwise."""
    shutil.copytree(FIXTURES / f"v{request.param}" / "table", ".", dirs_exist_ok=True)
    for file in Path().rglob("*.*"):
        if file.suffix in (".json", ".yaml", ".csv"):
            # The networks' code may have changed since, which rightly makes a job stale.
            text = file.read_text().replace('"code":', '"code then":')
            file.write_text(text.replace("/HERE", str(Path.cwd())))


@pytest.mark.parametrize("name", ["weather", "fog"])
def test_checkpoint_and_model_give_their_stored_answer(stored, name):
    expected = json.loads((stored / "expected.json").read_text())[name]
    model = HeadsModule.load_from_checkpoint(stored / name / "checkpoints/best.ckpt").model.eval()
    frame = load_frame(stored / "scene.png", model.card.frame_size)
    for answers in (model(torch.tensor(frame[None])), Predictor(stored / name).runtime(frame)):
        assert answers[0].ravel().tolist() == pytest.approx(expected, abs=1e-3)


def test_run_folders_report_export_and_resume(cli, stored):
    assert "generated scenes" in Path(cli("report", stored).out.strip()).read_text()
    assert Predictor(cli("export", stored / "fog", "-o", "fog.onnx").out.strip()).card.grid == 3
    # The scenes are drawn anew, and another machine may draw other pixels.
    folder = RunFolder(stored / "weather")
    scenes = build_data(folder.config()["data"], 0).card.dataset["hash"]
    text = folder.record_file.read_text()
    folder.record_file.write_text(text.replace(folder.record()["dataset"]["hash"], scenes))
    cli("train", f"resume={folder.path}", "trainer.max_epochs=3")
    assert metrics(folder.path)["train/epochs"] == 3


def test_finished_jobs_stay_finished(cli, on_table):
    before = {file: file.read_bytes() for file in Path("sweep").glob("*/metrics.json")}
    progress = cli(*SWEEP, *NETWORK, "model.dropout=0.2,0.5").err
    progress += cli(*SWEEP, "init=start.ckpt", "hydra.job.name=tuned").err
    assert progress.count("already finished") == 3
    assert before == {file: file.read_bytes() for file in Path("sweep").glob("*/metrics.json")}
    cli("report", "sweep")
    rows = read_rows(Path("sweep/report/model.dropout.csv"))
    assert [row["seeds"] for row in rows] == ["1", "1"] and rows[1]["difference mean"]


def test_a_killed_run_goes_on_with_its_split_and_schedule(cli, on_table):
    Path("start.ckpt").unlink()
    assert "after epoch 2" in cli("train", "resume=killed").err
    losses = [row["train/loss"] for row in RunFolder(Path("killed")).history()]
    unbroken = [float(row["train/loss"]) for row in read_rows(Path("unbroken.csv"))]
    assert losses == pytest.approx(unbroken, abs=0.03)
    tested = [
        [row["path"] for row in read_rows(Path(run, "predictions.csv"))]
        for run in ("killed", "dark")
    ]
    assert tested[0] == tested[1]


def test_a_checkpoint_gives_the_predictions_of_its_run(cli, on_table):
    for run in (Path("dark"), *Path("sweep").glob("*-seed0-*")):
        predictor = Predictor(cli("export", run, "-o", "again.onnx").out.strip())
        for row in read_rows(run / "predictions.csv"):
            found = predictor.predict(row["path"]).probabilities["foggy"]
            assert found == pytest.approx(float(row["p_foggy"]), abs=2e-3)


def test_a_stored_starting_model_is_not_scored_on_what_it_learnt(cli, on_table):
    words = [*TABLE, "logger=none", "trainer.max_epochs=1", "init=start.ckpt", "data.split_seed=3"]
    if (columns := "path,weather,condition") in (text := Path("labels.csv").read_text()):
        Path("labels.csv").write_text(text.replace(columns, "path,weather,light"))
    assert "has trained on" in cli("train", *words).err


@pytest.mark.parametrize("version", range(2, FORMAT_VERSION + 1))
def test_a_model_with_several_heads_gives_its_stored_answers(version):
    folder = FIXTURES / f"v{version}/table"
    model = HeadsModule.load_from_checkpoint(folder / "heads/checkpoints/best.ckpt")
    for predictor in map(Predictor, (folder / "heads", model.export("again.onnx"))):
        for row in read_rows(folder / "heads/predictions.csv"):
            heads = predictor.predict(row["path"].replace("/HERE", str(folder))).heads
            assert heads["weather"].confidence == pytest.approx(float(row["confidence"]), abs=1e-3)
            assert heads["metres"].high == pytest.approx(float(row["metres/high"]), rel=1e-3)


def test_a_newer_format_is_refused_with_advice(cli, stored):
    checkpoint = torch.load(stored / "fog/checkpoints/best.ckpt", weights_only=True)
    checkpoint["card"]["format_version"] = FORMAT_VERSION + 1
    torch.save(checkpoint, stored / "fog/checkpoints/best.ckpt")
    assert "upgrade roadweather" in cli("export", stored / "fog", code=1).err
