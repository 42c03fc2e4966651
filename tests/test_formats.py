"""What users stored with a released version must open in every later one.

tests/fixtures/vN is a weather run and a sweep of one fog job, on generated scenes, as format
version N wrote them. Never regenerate a folder: add one for each new version.
"""

import json
import shutil
from pathlib import Path

import pytest
import torch

from roadweather import Predictor
from roadweather.core.card import FORMAT_VERSION
from roadweather.core.images import load_frame
from roadweather.core.run_folder import RunFolder, config_hash
from roadweather.training.checkpoints import load_classifier
from roadweather.training.run import build_data
from tests.helpers import ROOT, TINY, metrics
from tests.test_data import config_of

FIXTURES = ROOT / "tests" / "fixtures"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request):
    return Path(shutil.copytree(FIXTURES / f"v{request.param}", "stored"))


@pytest.mark.parametrize("name", ["weather", "fog"])
def test_checkpoint_and_model_give_their_stored_answer(stored, name):
    expected = json.loads((stored / "expected.json").read_text())[name]
    classifier = load_classifier(stored / name / "checkpoints/best.ckpt")
    frame = load_frame(stored / "scene.png", classifier.card.frame_size)
    assert classifier(torch.tensor(frame[None])).flatten().tolist() == pytest.approx(
        expected, abs=1e-3
    )
    assert Predictor(stored / name).runtime(frame).ravel().tolist() == pytest.approx(
        expected, abs=1e-3
    )


def test_run_folders_report_export_and_resume(cli, stored):
    assert "generated scenes" in Path(cli("report", stored).out.strip()).read_text()
    assert Predictor(cli("export", stored / "fog", "-o", "fog.onnx").out.strip()).card.grid == 3
    (stored / "weather/metrics.json").unlink()
    # The scenes are drawn anew, and another machine may draw other pixels.
    folder = RunFolder(stored / "weather")
    record, scenes = folder.record(), build_data(folder.config()).identity["hash"]
    folder.record_file.write_text(json.dumps(record).replace(record["dataset"]["hash"], scenes))
    cli("train", f"resume={stored / 'weather'}")
    assert metrics(stored / "weather")["train/epochs"] == record["config"]["trainer.max_epochs"]


def test_a_key_added_since_does_not_make_a_stored_job_another_one(stored):
    folder, today = RunFolder(stored / "weather"), config_of(*TINY)
    config = folder.config()
    config["teacher"]["features"] = today["teacher"]["features"]
    config["data"]["backdrops"] = today["data"]["backdrops"]
    assert folder.record()["fingerprint"].startswith(config_hash(config))
    config["teacher"]["features"] = 1
    assert not folder.record()["fingerprint"].startswith(config_hash(config))


def test_a_newer_format_is_refused_with_advice(cli, stored):
    checkpoint = torch.load(stored / "fog/checkpoints/best.ckpt", weights_only=True)
    checkpoint["card"]["format_version"] = FORMAT_VERSION + 1
    torch.save(checkpoint, stored / "fog/checkpoints/best.ckpt")
    assert "upgrade roadweather" in cli("export", stored / "fog", code=1).err
