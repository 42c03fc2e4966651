"""A sweep never loses a job, and never reuses a stale one."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import torch

from roadweather.runs import inputs
from roadweather.runs.folder import RunFolder, read_rows
from roadweather.runs.gpus import spare_gpu
from roadweather.runs.overrides import for_hydra
from tests.helpers import COMMAND, FOLDER, SWEEP, background, jobs

DROPOUTS = "model.dropout=0.2,0.5"


def reported(cli, name):
    cli("report", "sweep")
    return read_rows(Path("sweep/report", f"{name}.csv"))


def test_more_seeds_join_their_arms_and_other_settings_do_not(cli):
    cli(*SWEEP, DROPOUTS, "seed=0")
    cli(*SWEEP, DROPOUTS, "seed=1")
    assert "dropout_0.2-seed1" in jobs()[0].path.name
    assert [row["seeds"] for row in reported(cli, "model.dropout")] == ["2", "2"]
    cli(*SWEEP, "model.dropout=0.2,0.3", "optimizer.lr=0.01")
    assert {row["arm"]: row["seeds"] for row in reported(cli, "model.dropout")} == {
        "model.dropout=0.2": "1",
        "model.dropout=0.3": "1",
        "model.dropout=0.2 optimizer.lr=0.001": "2",
        "model.dropout=0.5 optimizer.lr=0.001": "2",
    }
    assert not Path("sweep/report/single-runs.csv").exists()


def test_seeds_on_other_photos_are_not_pooled(cli, table):
    words = ["train", "-m", *FOLDER, "data.root=labels.csv", "hydra.sweep.dir=sweep"]
    for seed in (0, 1):
        table(count=20 + 10 * seed)
        cli(*words, f"seed={seed}")
    assert sorted(row["arm"] for row in reported(cli, "seeds")) == ["(other photos)", "resnet15"]


def test_other_weights_under_one_name_make_another_job(cli, train):
    for seed in (0, 1):
        shutil.copy(RunFolder(train(f"seed={seed}", folder=f"run{seed}")).best, "start.ckpt")
        assert "already finished" not in cli(*SWEEP, "init=start.ckpt").err
    assert "already finished" in cli(*SWEEP, "init=start.ckpt").err


def test_a_job_that_can_no_longer_run_is_not_reported_as_done(cli, table):
    words = ["train", "-m", *FOLDER, f"data.root={table()}", "hydra.sweep.dir=sweep"]
    cli(*words)
    Path("photos/foggy/0.jpg").write_bytes(b"")
    assert "failed" in cli(*words, code=3).out
    table()
    assert "already finished" in cli(*words).err and not jobs()[0].error_file.exists()


@pytest.mark.parametrize(
    ("name", "addition", "is_same"),
    [
        ("resnet", "# a remark", True),
        ("resnet", "X = 1", False),
        ("stem", "X = 1", False),
        ("fognet", "X = 1", True),
    ],
)
def test_a_networks_code_counts_with_what_it_imports(monkeypatch, name, addition, is_same):
    target, find = {"roadweather.nets.resnet.ResNet"}, inputs._source_file
    before, edited = inputs.code_digest(target), f"roadweather.nets.{name}"
    Path("edited.py").write_text(find(edited).read_text() + addition)
    monkeypatch.setattr(
        inputs, "_source_file", lambda each: Path("edited.py") if each == edited else find(each)
    )
    assert (inputs.code_digest(target) == before) == is_same


def test_jobs_that_never_started_stay_listed_until_their_folder_goes(cli):
    cli(*SWEEP, "seed=0,1")
    unstarted = jobs()[1].path
    shutil.rmtree(unstarted)
    unstarted.mkdir()
    cli(*SWEEP, "seed=2")
    assert reported(cli, "seeds")[0]["note"] == "seed 1 missing"
    unstarted.rmdir()
    cli(*SWEEP, "seed=2")
    assert len(jobs()) == 2


@pytest.mark.parametrize(
    "key", ["data.backdrops", "model.pool", "trainer.benchmark", "teacher.features"]
)
def test_a_key_added_in_a_later_release_leaves_a_job_finished(cli, key):
    cli(*SWEEP)
    (job,) = jobs()
    record = job.record()
    del record["config"][key]
    job.record_file.write_text(json.dumps(record))
    job.path.rename("sweep/under-another-hash")
    assert "already finished" in cli(*SWEEP).err
    assert "already finished" not in cli(*SWEEP, "data.backdrops=0.5", "model.pool=avg").err


def test_one_sweep_started_twice_trains_each_job_once():
    command = [*COMMAND, *SWEEP, "seed=0,1", "trainer.max_epochs=4"]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with background(command, **options) as first, background(command, **options) as second:
        progress = first.communicate()[1] + second.communicate()[1]
    assert (first.returncode, second.returncode) == (0, 0)
    assert progress.count("epoch 1 ") == 2 and not list(Path("sweep").rglob("error.txt"))


def test_a_trial_is_marked_and_not_ranked(cli):
    ranked, trial = cli(*SWEEP, "trainer.fast_dev_run=true,false").out.splitlines()[1:3]
    assert "False" in ranked and trial.startswith("- ") and "not ranked" in trial
    row = reported(cli, "trainer.fast_dev_run")[1]
    assert (row["note"], row["test/accuracy"]) == ("a trial, not ranked", "")


def test_copies_of_a_data_set_are_paired(cli, table):
    table()
    for name in "ab":
        shutil.copytree("photos", f"{name}/photos")
        shutil.copy("labels.csv", name)
    cli("train", "-m", *FOLDER, "data.root=a/labels.csv,b/labels.csv", "hydra.sweep.dir=sweep")
    assert float(reported(cli, "data.root")[1]["difference mean"]) == 0


def test_jobs_that_run_together_take_turns_over_the_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with spare_gpu(Path()) as first:
        with spare_gpu(Path()) as second, spare_gpu(Path()) as third:
            assert (first, second, third) == (0, 1, 0)
        with spare_gpu(Path()) as next_one:
            assert next_one == 1


def test_a_slurm_job_is_requeued_at_its_time_limit(cli):
    words = ["hydra/launcher=submitit_slurm", "--cfg", "hydra", "-p", "hydra.launcher"]
    assert "max_num_timeout: 20" in cli("train", *words).out
    assert for_hydra(["-m", words[0], "hydra.launcher.max_num_timeout=2"])[-2].endswith("=2")
