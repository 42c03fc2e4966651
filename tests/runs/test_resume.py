"""Stopping, going on, training further, and what damage to a file does to each."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from roadweather import Predictor
from roadweather.runs.folder import RunFolder
from roadweather.training.callbacks import SeedEachEpoch
from tests.helpers import (
    COMMAND,
    FOLDER,
    SWEEP,
    TINY,
    background,
    jobs,
    metrics,
    run_process,
    same_weights,
    wait_for,
)


@pytest.fixture
def killed(cli, monkeypatch):
    """A run that lost its power after two of four epochs."""

    def train(*words, base=TINY):
        def cut(self, trainer, module):
            if trainer.current_epoch == 2:
                raise OSError("power cut")
            seed(self, trainer, module)

        seed = SeedEachEpoch.on_train_epoch_start
        with monkeypatch.context() as patch:
            patch.setattr(SeedEachEpoch, "on_train_epoch_start", cut)
            cli("train", *base, "trainer.max_epochs=4", *words, "hydra.run.dir=killed", code=1)
        return RunFolder(Path("killed"))

    return train


def test_sigterm_to_the_group_is_quiet_and_workers_resume_to_the_same_weights(train):
    words = ["trainer.max_epochs=12", "model.dropout=0.5"]
    command = [*COMMAND, "train", *TINY, *words, "data.workers=1", "hydra.run.dir=broken"]
    with background(command, stderr=subprocess.PIPE, start_new_session=True) as process:
        wait_for(Path("broken/checkpoints/last.ckpt").exists)
        os.killpg(process.pid, signal.SIGTERM)
        printed = process.communicate(timeout=60)[1]
    assert process.returncode == 143 and "resume=" in printed and "Traceback" not in printed
    assert RunFolder(Path("broken")).status == "unfinished"

    assert "Continuing after epoch" in run_process("train", "resume=broken").stderr
    whole = train(*words)
    for name in ("best", "last"):
        assert same_weights(f"broken/checkpoints/{name}.ckpt", whole / f"checkpoints/{name}.ckpt")
    assert metrics("broken")["train/epochs"] == 12


def test_a_finished_run_trains_further_as_if_it_had_been_that_long(cli, train):
    short = RunFolder(train("schedule=step", "schedule.every=3", "export=fp32"))
    exported = short.model.read_bytes()
    cli("train", "resume=run", "trainer.max_epochs=3")
    long = RunFolder(
        train("schedule=step", "schedule.every=3", "trainer.max_epochs=3", folder="long")
    )
    assert same_weights(short.last, long.last) and short.model.read_bytes() != exported
    assert short.metrics()["train/epochs"] == short.config()["trainer"]["max_epochs"] == 3
    assert "nothing to do" in cli("train", "resume=run", "trainer.max_epochs=2", code=1).err
    assert short.status == "done"


def test_a_spent_cycle_is_stretched_for_further_epochs(cli, train):
    words = ["callbacks=lr_monitor", "logger=csv"]
    short, long = (
        RunFolder(train(*words)),
        RunFolder(train(*words, "trainer.max_epochs=3", folder="long")),
    )
    cli("train", "resume=run", "trainer.max_epochs=3")
    rates = [[row["lr-AdamW"] for row in run.history()[1:]] for run in (short, long)]
    assert rates[0] == pytest.approx(rates[1]) and min(rates[0]) > 0


def test_an_early_stop_holds_when_the_run_is_scored_again(cli, train):
    words = ["callbacks=early_stopping", "callbacks.early_stopping.patience=1", "optimizer.lr=0"]
    run = train(*words, "trainer.max_epochs=9")
    epochs = metrics(run)["train/epochs"]
    (run / "metrics.json").write_text("{}")
    cli("train", f"resume={run}")
    assert metrics(run)["train/epochs"] == epochs < 9


@pytest.mark.parametrize(
    "name", ["StochasticWeightAveraging,swa_lrs:0.01", "EMAWeightAveraging,decay:0.5"]
)
@pytest.mark.filterwarnings("ignore:SWA is currently only supported every epoch")
def test_averaged_weights_are_validated_and_kept(train, name):
    callback = f"+trainer.callbacks=[{{_target_:pytorch_lightning.callbacks.{name}}}]"
    words = ["trainer.max_epochs=5", "trainer.check_val_every_n_epoch=9"]
    averaged, plain = RunFolder(train(callback, *words)), RunFolder(train(*words, folder="plain"))
    assert not same_weights(averaged.best, plain.best)


def test_the_rate_counts_images_when_gradients_accumulate(train):
    scores = metrics(train("data.batch_size=4", "trainer.accumulate_grad_batches=4"))
    assert scores["train/images_per_second"] * scores["train/seconds"] == pytest.approx(36)


def test_resuming_needs_no_starting_model(cli, killed, train, weather_run):
    Path("start.onnx").write_bytes(RunFolder(weather_run).model.read_bytes())
    whole = train("init=start.onnx", "trainer.max_epochs=4")
    folder = killed("init=start.onnx")
    Path("start.onnx").unlink()
    cli("train", "resume=killed")
    assert same_weights(folder.last, RunFolder(whole).last)
    assert folder.metrics()["before/accuracy"] == metrics(whole)["before/accuracy"]


@pytest.mark.parametrize(
    "words",
    [
        "teacher.name=siglip teacher.features=4",
        "schedule=plateau schedule.patience=0 optimizer.lr=0.1",
        "trainer.accumulate_grad_batches=3 trainer.check_val_every_n_epoch=3",
        "+trainer.callbacks=[{_target_:pytorch_lightning.callbacks.EMAWeightAveraging}]",
    ],
)
def test_resuming_equals_an_unbroken_run(cli, killed, train, siglip, words):
    whole, folder = RunFolder(train(*words.split(), "trainer.max_epochs=4")), killed(*words.split())
    cli("train", "resume=killed")
    assert same_weights(folder.last, whole.last) and same_weights(folder.best, whole.best)


def test_a_killed_runs_checkpoint_is_exported_calibrated_or_not_at_all(cli, killed):
    folder = killed()
    (head,) = Predictor(cli("export", folder.best, "-o", "model.onnx").out.strip()).card.heads
    assert head.temperature != 1 and head.min_confidence > 0
    folder.path.rename("first")
    assert (
        "not calibrated"
        in cli("export", killed("calibration.answered=0.5").best, "-o", "x.onnx", code=1).err
    )


def test_reordering_a_table_moves_no_photo_and_renaming_is_refused(cli, killed, train, table):
    file = table(count=40)
    whole = train("data.root=labels.csv", "trainer.max_epochs=4", base=FOLDER)
    folder = killed("data.root=labels.csv", base=FOLDER)
    header, *rows = file.read_text().splitlines()
    Path("photos/foggy").rename("photos/z")
    file.write_text("\n".join([header, *rows]).replace("photos/foggy", "photos/z"))
    assert "(split)" in cli("train", "resume=killed", code=1).err
    Path("photos/z").rename("photos/foggy")
    file.write_text("\n".join([header, *reversed(rows)]))
    cli("train", "resume=killed")
    assert same_weights(folder.last, RunFolder(whole).last)


def zero_the_middle(content):
    middle = len(content) // 2
    return content[:middle] + bytes(65536) + content[middle + 65536 :]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("checkpoints/last.ckpt", zero_the_middle),
        ("checkpoints/last.ckpt", lambda content: bytes(len(content))),
        ("checkpoints/best.ckpt", zero_the_middle),
        ("config.yaml", lambda _: b"a: ["),
        ("config.yaml", lambda content: content[:100]),
        ("run.json", lambda _: b'{"format_version": 2}'),
        ("run.json", lambda content: content[:100]),
    ],
)
def test_a_damaged_file_is_named_in_one_line(cli, killed, name, damage):
    file = killed().path / name
    file.write_bytes(damage(file.read_bytes()))
    *_, line = cli("train", "resume=killed", code=1).err.splitlines()
    assert f"{name} is damaged" in line
    if name.endswith("last.ckpt"):
        assert "delete it" in line
        file.unlink()
        cli("train", "resume=killed")


@pytest.mark.parametrize("content", ["", "{}", "[]", '{"val/n": 4, "val/acc'])
def test_damaged_scores_are_redone_for_that_job_alone_without_training(cli, content):
    cli(*SWEEP, "seed=0,1")
    before = jobs()[0].metrics()
    jobs()[0].metrics_file.write_text(content)
    cli("report", "sweep")
    progress = cli(*SWEEP, "seed=0,1").err
    assert progress.count("already finished") == 1 and "epoch 1" not in progress
    assert jobs()[0].metrics()["test/calibration_error"] == before["test/calibration_error"]


def test_a_damaged_record_fails_its_job_alone_and_a_damaged_plan_is_rebuilt(cli):
    cli(*SWEEP, "seed=0,1")
    jobs()[0].record_file.write_text("{")
    Path("sweep/seeds.sweep.json").write_text("{")
    table = cli(*SWEEP, "seed=0,1", code=3).out
    assert "failed" in table and "done" in table and len(jobs()) == 2
    assert "run.json is damaged" in cli("report", "sweep").err


@pytest.mark.parametrize(
    "pattern", ["frames/*/*.u8", "frames/*/*.json", "scenes/*/weather4/train/foggy/0000.jpg"]
)
def test_a_damaged_cache_is_rebuilt(train, monkeypatch, pattern):
    monkeypatch.setenv("ROADWEATHER_CACHE", str(Path("cache").resolve()))
    first = RunFolder(train())
    (file,) = Path("cache").glob(pattern)
    file.write_bytes(bytes(file.stat().st_size))
    assert same_weights(first.best, RunFolder(train(folder="again")).best)
