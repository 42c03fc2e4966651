"""`recipe=finetune` learns the user's photos and keeps what the model knew."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageOps

from roadweather import HeadsModule, Predictor
from roadweather.runs.folder import RunFolder
from roadweather.runs.model_files import onnx_file
from roadweather.training.checkpoints import save_weights
from roadweather.training.finetune import read_source
from tests.helpers import card_of, metrics, same_weights

WORDS = ["train", "data=folder", "data.root=photos", "recipe=finetune", "logger=none"]


@pytest.fixture
def tune(cli, heads_run):
    def run(*words, folder="run", code=0):
        start = [f"init={heads_run}", "export=null", f"hydra.run.dir={folder}"]
        return cli(*WORDS, *start, *words, code=code)

    return run


def changed_rows(before, after):
    """The outputs whose weights differ. Nothing before the last layer may."""
    (card, old), (tuned, new) = read_source(before), read_source(after)
    (key,) = (key for key in new if key in old and not old[key].equal(new[key]))
    assert card.labels == tuned.labels
    return np.flatnonzero((old[key] != new[key]).any(dim=1)).tolist()


def test_the_shipped_model_keeps_its_other_classes_and_heads(cli, photos):
    photos({"fog": ("foggy", 10), "sunny": ("sunny", 10)})
    summary = cli(*WORDS, "hydra.run.dir=run").out
    assert Predictor("run").card.heads == Predictor("road").card.heads
    assert changed_rows(onnx_file("road"), Path("run/model.onnx")) == [0, 1, 2, 3]
    assert "also keeps rainy, snowy" in summary
    assert "Kept as they were: fog, surface, visibility, light, view." in summary
    assert re.search(r"before fine-tuning, .* proves little: with 4 photos, .* from \d+%", summary)


def test_a_head_of_the_shipped_model_stays_first(cli, photos):
    photos({"clear": ("sunny", 6)})
    cli(*WORDS, "init=fog", "trainer.max_epochs=1", "hydra.run.dir=run")
    tuned, shipped = (Predictor(name).predict("photos/clear/0.jpg") for name in ("run", "road"))
    assert list(tuned.probabilities) == ["clear", "foggy"] and len(tuned.blocks) == 9
    assert tuned.heads["weather"].probabilities == pytest.approx(
        shipped.heads["weather"].probabilities, abs=0.02
    )


def test_corrections_of_one_class_fix_a_camera_and_spare_the_rest(cli, tune, scene, heads_run):
    def accuracy(run, photos):
        model = cli("export", run, "-o", "model.onnx").out.strip()
        return json.loads(cli("eval", model, photos, "--json").out)["accuracy"]

    def write(folder, image, name):
        Path(folder).mkdir(parents=True, exist_ok=True)
        image.save(Path(folder, f"{name}.png"))

    for seed in range(36):
        infrared = ImageOps.invert(scene("sunny", seed, (64, 64)))
        write("photos/sunny" if seed < 24 else "later/sunny", infrared, seed)
        for weather in ("foggy", "rainy", "snowy", "sunny"):
            write(f"others/{weather}", scene(weather, 100 + seed, (64, 64)), seed)
    tune()
    assert accuracy(heads_run, "later") < 0.5 < 0.8 < accuracy("run", "later")
    assert accuracy("run", "others") >= accuracy(heads_run, "others") - 0.03


def test_own_classes_are_learnt_and_calibrated(tune, photos, heads_run):
    photos({"murky": ("foggy", 12), "bright": ("sunny", 12)})
    summary = tune().out
    (first, *others), source = card_of("run/checkpoints/best.ckpt").heads, RunFolder(heads_run).best
    assert first.classes == ["bright", "murky"] and first.temperature != 1
    assert others == card_of(source).heads[1:] and metrics("run")["test/accuracy"] == 1
    assert "is new, and lacks foggy, rainy, snowy, sunny" in summary and "before" not in summary


def test_a_table_may_label_only_a_later_head(cli, tune, table, heads_run):
    table("density", lambda n, _: 0.5 + n / 100)
    summary = tune("data.root=labels.csv").out
    assert changed_rows(RunFolder(heads_run).best, RunFolder(Path("run")).best) == [6]
    scores = metrics("run")
    assert scores["test/density/mean_error"] < scores["before/density/mean_error"]
    assert "Held-out mean error of density" in summary and "rests on 4 photos" in summary
    assert Path(cli("report", "run").out.strip()).exists()


def test_it_goes_on_without_its_starting_model(cli, tune, photos, heads_run):
    photos({"rainy": ("sunny", 6), "foggy": ("foggy", 6)})
    shutil.copy(RunFolder(heads_run).best, "start.ckpt")
    tune("init=start.ckpt", folder="whole")
    tune("init=start.ckpt", "trainer.max_epochs=1")
    Path("start.ckpt").unlink()
    assert "Kept as they were" in cli("train", "resume=run", "trainer.max_epochs=2").out
    assert same_weights("run/checkpoints/last.ckpt", "whole/checkpoints/last.ckpt")


def test_its_settings_take_effect(tune, photos, heads_run):
    photos({"rainy": ("sunny", 8), "foggy": ("foggy", 4)})
    tune(folder="plain")
    for at, word in enumerate(["max_drift=0.1", "data.balance=false", "data.augment=false"]):
        tune(word, folder=at)
        assert not same_weights(f"{at}/checkpoints/last.ckpt", "plain/checkpoints/last.ckpt")
    tune("calibration.answered=1")
    assert card_of("run/checkpoints/best.ckpt").heads[0].min_confidence == 0


@pytest.mark.parametrize(
    "word",
    ["optimizer.lr=0.1", "schedule=step", "model.frozen_stages=0", "trainer.max_steps=3"],
)
def test_a_setting_of_step_by_step_training_is_refused(cli, photos, word):
    photos({"foggy": ("foggy", 4)})
    (line,) = cli(*WORDS, word, code=1).err.splitlines()
    assert word.partition("=")[0] in line and "recipe=retrain" in line


def test_a_model_without_a_memory_is_only_nudged(tune, photos, heads_run):
    photos({"snowy": ("sunny", 12)})
    card, weights = read_source(RunFolder(heads_run).best)
    save_weights(replace(card, memory=""), weights, Path("old.ckpt"))
    assert "only nudged" in tune("init=old.ckpt").out
    assert metrics("run")["test/accuracy"] == metrics("run")["before/accuracy"]


def test_retraining_moves_the_backbone_and_names_what_it_drops(cli, tune, photos, heads_run):
    photos({"foggy": ("foggy", 8), "sunny": ("sunny", 8)})
    summary = tune("recipe=retrain", "trainer.max_epochs=1").out
    assert "Dropped, as your labels lack them: rainy, snowy, fog, density." in summary
    before, after = (
        next(HeadsModule.load_from_checkpoint(RunFolder(Path(run)).best).parameters())
        for run in (heads_run, "run")
    )
    assert not before.equal(after)
