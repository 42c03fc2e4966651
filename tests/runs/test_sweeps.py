import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import yaml

from roadweather.runs.folder import RunFolder
from tests.helpers import (
    COMMAND,
    FOLDER,
    ROOT,
    SWEEP,
    TINY,
    background,
    http_server,
    jobs,
    metrics,
    run_process,
    same_weights,
    wait_for,
)

INSPECT = [sys.executable, "-m", "wandb", "leet", "inspect", "--json"]


def wandb_runs(folder):
    runs = sorted(Path(folder).glob("wandb/offline-run-*"))
    return [
        json.loads(
            subprocess.run([*INSPECT, "--summary", run], capture_output=True, check=True).stdout
        )
        for run in runs
    ]


def test_a_job_equals_the_same_run_alone(cli, train):
    result = cli(*SWEEP, "seed=0,1")
    assert "Job 2 of 2, about" in result.err
    assert same_weights(jobs()[1].best, train("seed=1") / "checkpoints/best.ckpt")
    assert not jobs()[1].last.exists()


def test_a_failed_job_is_shown_saved_and_does_not_stop_the_rest(cli, monkeypatch):
    from roadweather.runs import run

    real = run.fit

    def crash_on_seed_one(trainer, module, data, *rest):
        if data.seed == 1:
            raise RuntimeError("out of luck")
        real(trainer, module, data, *rest)

    monkeypatch.setattr(run, "fit", crash_on_seed_one)
    result = cli(*SWEEP, "model.dropout=1.5,0.1", "seed=1,2", code=3)
    assert [job.status for job in jobs()] == ["failed", "failed", "failed", "done"]
    assert result.err.index("Traceback") < result.err.index("Job 4 of 4")
    assert "Traceback" in jobs()[2].error_file.read_text()
    assert "failed RuntimeError: out of luck" in result.out and "dropout=1.5" in result.out


def test_a_killed_sweep_goes_on(cli, train):
    words = [*SWEEP, "seed=0,1,2", "trainer.max_epochs=8"]
    with background([*COMMAND, *words], stderr=subprocess.DEVNULL):
        wait_for(lambda: list(Path("sweep").glob("*.sweep.json")) and jobs()[1].last.exists())
    finished = jobs()[0].metrics_file.stat().st_mtime_ns
    assert [job.status for job in jobs()] == ["done", "unfinished", "missing"]

    assert "Continuing after epoch" in cli(*words).err
    assert jobs()[0].metrics_file.stat().st_mtime_ns == finished
    assert same_weights(
        jobs()[1].best, train("seed=1", "trainer.max_epochs=8") / "checkpoints/best.ckpt"
    )


def test_a_changed_config_or_data_set_is_not_done(cli, photos):
    photos({"a": ("sunny", 8), "b": ("rainy", 8)})
    words = ["train", "-m", *FOLDER, "data.root=photos", "hydra.sweep.dir=sweep"]
    cli(*words)
    assert "already finished" in cli(*words).err
    assert "already finished" not in cli(*words, "optimizer.lr=0.01").err
    photos({"b": ("rainy", 12)})
    assert "already finished" not in cli(*words).err
    (earlier,) = Path("sweep/.superseded").iterdir()
    assert metrics(earlier)["train/images"] < jobs()[0].metrics()["train/images"]


def test_each_job_is_one_offline_wandb_run(cli):
    result = cli(*SWEEP, "logger=wandb", "optimizer=sgd", "optimizer.lr=0.01,1e30", code=3)
    assert "roadweather sync" in result.err
    good, crashed = sorted(wandb_runs("sweep"), key=lambda run: run["config"]["optimizer.lr"])
    assert good["run_id"] != crashed["run_id"]
    for run in (good, crashed):
        records = subprocess.run([*INSPECT, run["file"]], capture_output=True, text=True).stdout
        assert re.search(r'"run_?[gG]roup": ?"optimizer.lr"', records)
    assert good["name"] == "optimizer.lr=0.01 seed=0"
    assert (good["exit_code"], crashed["exit_code"]) == (0, 1)
    assert good["summary"]["test/accuracy"] == jobs()[0].metrics()["test/accuracy"]
    assert {"train/loss", "test/recall_foggy"} <= good["summary"].keys()
    assert any(key.startswith("test/confusion") for key in good["summary"])
    assert not list(Path("sweep/wandb").rglob("*.jpg"))
    assert "needs a W&B key" in cli("sync", "sweep", code=1).err
    assert "optimizer.lr" in cli("dashboard", "sweep", "--dry-run").out


def test_photos_go_to_wandb_on_request(train):
    run = train("logger=wandb", "upload.photos=true", "upload.checkpoints=true")
    assert list((run / "wandb").rglob("*.jpg"))


def test_a_refusing_wandb_server_does_not_cost_the_run():
    with http_server(lambda request: (401, b"{}")) as address:
        environment = os.environ | {
            "WANDB_BASE_URL": f"http://{address}",
            "WANDB_API_KEY": "0" * 40,
        }
        result = run_process("train", *TINY, "logger=wandb", "hydra.run.dir=run", env=environment)
    assert result.returncode == 0, result.stderr
    assert wandb_runs("run")[-1]["summary"]["test/accuracy"] == metrics("run")["test/accuracy"]


def test_several_loggers_all_log(train):
    run = train("logger=[csv,tensorboard,wandb]")
    for name, pattern in (
        ("csv", "metrics.csv"),
        ("tensorboard", "events.*"),
        ("wandb", "*.wandb"),
    ):
        logged = b"".join(map(Path.read_bytes, (run / name).rglob(pattern)))
        assert b"val/accuracy" in logged and b"test/accuracy" in logged


def test_the_agents_arguments_compose_and_its_metric_is_logged(train):
    search = yaml.safe_load((ROOT / "sweeps/wandb_search.yaml").read_text())
    *fixed, expansion = search["command"][3:]
    assert expansion == "${args_no_hyphens}" and (ROOT / search["program"]).is_file()
    assert search["project"] == "roadweather"
    drawn = [f"{key}={bounds['max']}" for key, bounds in search["parameters"].items()]
    assert search["metric"]["name"] in RunFolder(train(*fixed, *drawn)).history()[0]


def test_ddp_in_a_sweep_is_refused_before_training(cli):
    result = cli(*SWEEP, "trainer=ddp", "trainer.accelerator=cpu", code=3)
    assert "cannot run DDP" in result.err and not jobs()[0].best.exists()


@pytest.mark.parametrize(
    "launcher",
    [
        ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2", "data.workers=1"],
        ["hydra/launcher=submitit_local"],
    ],
)
def test_parallel_launchers(launcher):
    result = run_process(*SWEEP, "seed=0,1", *launcher)
    assert result.returncode == 0, result.stderr
    assert [job.status for job in jobs()] == ["done", "done"]


def test_a_job_is_exported_when_it_is_first_used(cli, scene):
    cli(*SWEEP, "export=fp32")
    assert not jobs()[0].model.exists()
    scene().save("photo.jpg")
    assert "photo.jpg" in cli("predict", "photo.jpg", "--model", jobs()[0].path).out


def test_reproduce_without_data_says_how_to_get_it(cli):
    assert "make data" in cli("reproduce", "--profile", "cpu", code=1).err


def test_smoke_profile_runs_every_experiment_and_trains_shared_arms_once(cli):
    page = Path(cli("reproduce", "--profile", "smoke", "logger=none").out.splitlines()[-1])
    folder = page.parents[1]
    plans = {
        file.name.removesuffix(".sweep.json"): json.loads(file.read_text())
        for file in folder.glob("*.sweep.json")
    }
    assert set(plans) == {file.stem for file in (ROOT / "sweeps").iterdir()} - {
        "wandb_search",
        "contributions",
    }
    baseline = plans["headline"]["jobs"][0]["folder"]
    assert (
        sum(any(job["folder"] == baseline for job in plan["jobs"]) for plan in plans.values()) == 7
    )
    for name, plan in plans.items():
        arms = {job["arm"] for job in plan["jobs"]}
        named = {
            *plan["about"].get("paper", {}),
            *(finding["better"] for finding in plan["about"].get("findings", [])),
        }
        assert {arm for arm in named if "resnet50" not in arm} <= arms, name
    assert "check of the plumbing" in page.read_text()


def test_a_dead_wandb_helper_does_not_cost_the_run():
    words = [*TINY, "logger=wandb", "trainer.max_epochs=6", "hydra.run.dir=run"]
    with background([*COMMAND, "train", *words], stderr=subprocess.DEVNULL) as process:
        wait_for(Path("run/checkpoints/last.ckpt").exists)
        for helper in psutil.Process(process.pid).children():
            helper.kill()
        assert process.wait(120) == 0
    assert metrics("run")["train/epochs"] == 6


def test_sync_names_the_runs_that_did_not_arrive(train):
    (offline,) = (train("logger=wandb") / "wandb").glob("offline-run-*")
    viewer = b'{"data": {"viewer": {"id": "a", "entity": "a", "username": "a"}}}'
    with http_server(
        lambda request: (401, b"{}") if b"mutation" in request.body else (200, viewer)
    ) as address:
        environment = os.environ | {
            "WANDB_BASE_URL": f"http://{address}",
            "WANDB_API_KEY": "0" * 40,
        }
        result = run_process("sync", "run", env=environment)
    assert result.returncode == 1 and f"not uploaded: {offline}" in result.stderr
