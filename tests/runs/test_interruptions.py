"""Kills at seeded moments and a full disk: nothing half-written passes, and a rerun finishes."""

import json
import multiprocessing
import os
import random
import resource
import signal
import sys
from pathlib import Path

import pytest

from roadweather import Predictor
from roadweather.runs.folder import RunFolder
from tests.helpers import FOLDER, TINY, metrics, run_in_process, same_weights

TRAIN = ["train", *TINY, "trainer.max_epochs=3", "export=fp32", "hydra.run.dir=run"]
SWEEP = ["train", "-m", *TINY, "seed=0,1", "hydra.sweep.dir=sweep"]


def _child(words, folder, environment, kill_at, largest_file):
    os.chdir(folder)
    os.environ.update(environment)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    countdown = [kill_at]

    def kill_between_file_operations(event, arguments):
        is_write = event == "open" and "partial" in str(arguments[0])
        if is_write or event in ("os.rename", "os.remove"):
            countdown[0] -= 1
            if countdown[0] == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_between_file_operations)
    sys.exit(run_in_process(words))


def interrupted(words, kill_at=-1, largest_file=None):
    """The exit code of a command in a child of a server that has loaded torch once."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["roadweather.runs.run", "roadweather.runs.launch", __name__])
    arguments = (list(map(str, words)), Path.cwd(), dict(os.environ), kill_at, largest_file)
    child = context.Process(target=_child, args=arguments)
    child.start()
    child.join(200)
    return child.exitcode


def kill_five_times(words, operations):
    for moment in sorted(random.Random(0).sample(range(1, operations + 1), 5)):
        assert interrupted(words, kill_at=moment) == -signal.SIGKILL
        yield


def test_killed_training(cli, train):
    for _ in kill_five_times(TRAIN, 26):
        assert RunFolder(Path("run")).status != "done"
    cli(*TRAIN)
    whole = train("trainer.max_epochs=3", "export=fp32", folder="whole")
    assert same_weights("run/checkpoints/best.ckpt", whole / "checkpoints/best.ckpt")
    assert not list(Path("run").rglob("*.partial*"))


def test_killed_sweep(cli):
    finished = {}
    for _ in kill_five_times(SWEEP, 45):
        for file in Path("sweep").glob("*/metrics.json"):
            assert finished.setdefault(file, json.loads(file.read_text())) == metrics(file.parent)
    cli(*SWEEP)
    assert len(list(Path("sweep").glob("*/metrics.json"))) == 2
    assert all(scores == metrics(file.parent) for file, scores in finished.items())


def test_killed_cache_build(cli, photos, monkeypatch):
    photos({"a": ("sunny", 8), "b": ("rainy", 8)})
    monkeypatch.setenv("ROADWEATHER_CACHE", "cache")
    words = ["train", *FOLDER, "data.root=photos", "hydra.run.dir=run"]
    for _ in kill_five_times(words, 5):
        assert not Path("run/metrics.json").exists()
    cli(*words)
    assert metrics("run")["train/images"] == 10
    assert not list(Path("cache").rglob("*.partial*"))


@pytest.mark.parametrize(
    "fault", [{"kill_at": 1}, {"kill_at": 2}, {"kill_at": 3}, {"largest_file": 100_000}]
)
def test_interrupted_export_leaves_a_whole_model(cli, weather_run, fault):
    words = ["export", weather_run, "-o", "model.onnx"]
    cli(*words)
    assert interrupted(words, **fault) != 0
    assert Predictor("model.onnx").card.classes


@pytest.mark.parametrize(("words", "code"), [(TRAIN, 1), (SWEEP, 3)])
def test_full_disk(cli, words, code, train):
    train(folder="warm-cache")
    assert interrupted(words, largest_file=1_000_000) == code
    assert not [*Path().glob("run/metrics.json"), *Path().glob("sweep/*/metrics.json")]
    cli(*words)
