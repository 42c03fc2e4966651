import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from sklearn.metrics import accuracy_score, precision_score, recall_score

from roadweather import WeatherModule
from roadweather.runs.folder import RunFolder, read_rows
from tests.helpers import (
    FOG,
    FOLDER,
    ROOT,
    TINY,
    card_of,
    metrics,
    run_process,
    same_weights,
)


def test_a_run_learns_and_leaves_its_folder(weather_run):
    scores, record = metrics(weather_run), RunFolder(weather_run).record()
    assert scores["test/accuracy"] > 0.8
    assert scores["train/images"] + scores["val/n"] == 160
    assert record["dataset"]["name"] == "generated scenes"
    assert record["seeds"] == {"seed": 0, "split_seed": 0}
    assert (record["device"], record["precision"]) in (("cpu", "bf16-mixed"), ("cpu", "32-true"))
    assert record["versions"]["torch"] in torch.__version__
    for name in (
        "config.yaml",
        "checkpoints/last.ckpt",
        "model.onnx",
        "figures/confusion.png",
        "figures/features.jpg",
    ):
        assert (weather_run / name).stat().st_size


def test_fog_is_scored_per_block_per_frame_and_per_set(fog_run):
    scores, rows = metrics(fog_run), read_rows(fog_run / "predictions.csv")
    truth, guess = ([row[key] for row in rows] for key in ("label", "prediction"))
    assert scores["test/precision"] == precision_score(truth, guess, pos_label="foggy")
    assert scores["test/recall"] == recall_score(truth, guess, pos_label="foggy") > 0.8
    assert scores["test/block_accuracy"] > 0.8
    assert all((int(row["foggy_blocks"]) >= 5) == (row["prediction"] == "foggy") for row in rows)
    assert scores["test_partial/quorum_1/recall"] > scores["test_partial/quorum_9/recall"]
    assert scores["test_real/n"] == 20


def test_scores_on_unbalanced_data(train, photos):
    photos({"a": ("sunny", 50), "b": ("sunny", 10)})
    run = train(
        "data.root=photos",
        "data.balance=false",
        "data.val_share=0.3",
        "trainer.precision=32-true",
        base=FOLDER,
    )
    for name in ("val", "test"):
        rows = read_rows(RunFolder(run).predictions(name))
        expected = accuracy_score(*([row[key] for row in rows] for key in ("label", "prediction")))
        assert metrics(run)[f"{name}/accuracy"] == expected
    assert RunFolder(run).history()[0]["val/accuracy"] == pytest.approx(
        metrics(run)["val/accuracy"]
    )


def test_last_is_the_newest_epoch_while_best_stays(train, photos):
    # Validation labels are swapped, so that learning makes the score worse.
    layout = {
        "train/a": ("sunny", 16),
        "train/b": ("rainy", 16),
        "val/a": ("rainy", 4),
        "val/b": ("sunny", 4),
    }
    photos({**layout, "test/a": ("sunny", 2)})
    run = RunFolder(
        train("data.root=photos", "trainer.max_epochs=6", "trainer.precision=32-true", base=FOLDER)
    )
    accuracies = [row["val/accuracy"] for row in run.history()]
    assert accuracies[-1] < max(accuracies) == run.metrics()["val/accuracy"]
    assert torch.load(run.last, weights_only=True)["epoch"] == 5
    assert not same_weights(run.best, run.last)


def test_checkpoints_are_plain_and_stand_alone(weather_run):
    shutil.copytree(weather_run / "checkpoints", "alone")
    script = (
        "import torch; [torch.load(f'alone/{n}.ckpt', weights_only=True) for n in ('best', 'last')]"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert WeatherModule.load_from_checkpoint("alone/last.ckpt").card.classes == [
        "foggy",
        "rainy",
        "snowy",
        "sunny",
    ]


def test_seed_zero_repeats_with_or_without_workers(train):
    for seed in (0, 1):
        train(f"seed={seed}", "trainer.max_epochs=2", folder=f"seed{seed}")
    # In its own process: loader workers are forked, which a threaded test runner does not survive.
    words = ["seed=0", "trainer.max_epochs=2", "data.workers=1", "hydra.run.dir=again"]
    result = run_process("train", *TINY, *words)
    assert result.returncode == 0, result.stderr
    first, again, other = (f"{name}/checkpoints/last.ckpt" for name in ("seed0", "again", "seed1"))
    assert same_weights(first, again) and not same_weights(first, other)


def test_two_ranks_score_each_photo_once(cli, photos):
    photos(
        {
            "train/a": ("sunny", 12),
            "train/b": ("rainy", 12),
            "test/a": ("sunny", 50),
            "test/b": ("rainy", 51),
        }
    )
    result = run_process(
        "train",
        *FOLDER,
        "data.root=photos",
        "trainer=ddp",
        "trainer.accelerator=cpu",
        "trainer.max_epochs=2",
        "export=fp32",
    )
    assert result.returncode == 0, result.stderr
    (run,) = Path("outputs/runs").iterdir()
    with (run / "predictions.csv").open() as file:
        assert len({row["path"] for row in csv.DictReader(file)}) == metrics(run)["test/n"] == 101
    assert (
        json.loads(cli("eval", run, "photos", "--json").out)["accuracy"]
        == metrics(run)["test/accuracy"]
    )


def test_a_finished_run_is_never_overwritten(train, cli):
    before = (train() / "metrics.json").read_bytes()
    assert "already finished" in cli("train", *TINY, "hydra.run.dir=run").err
    assert "another config" in cli("train", *TINY, "hydra.run.dir=run", "seed=1", code=1).err
    assert Path("run/metrics.json").read_bytes() == before
    assert RunFolder(Path("run")).config()["seed"] == 0


def test_nan_stops_the_run(cli):
    result = cli("train", *TINY, "optimizer=sgd", "optimizer.lr=1e30", "hydra.run.dir=run", code=1)
    assert "loss became NaN" in result.err
    assert not Path("run/metrics.json").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([*TINY, "model.dropuot=0.1"], "model.dropuot"),
        ([*TINY, "model=resnet16"], "resnet15"),
        ([*TINY, "model.dropout=1.5"], "model.dropout=1.5: Input should be less than 1"),
        ([*FOG, "data.blocks=5"], "data.blocks=5: Input should be 1, 4, 9 or 16"),
        ([*FOG, "data.quorum=10"], "more than blocks"),
        ([*TINY, "optimizer.lr=-1"], "learning rate"),
        ([*TINY, "trainer.max_epoch=3"], "max_epoch"),
        ([*TINY, "trainer.max_epochs=0"], "trainer.max_epochs=0"),
        ([*TINY, "model=alexnet"], "cannot take images of 32 px"),
        ([*TINY, "seed=x"], "seed=x"),
        ([*TINY, "logger=null"], "logger=none"),
        ([*TINY, "data.extra=5"], "data.extra=5"),
        ([*TINY, "model._target_=nowhere.Net"], "nowhere.Net"),
        ([*TINY, "+callbacks.a._target_=pytorch_lightning.callbacks.Nope"], "Nope"),
        (["data=weather4"], "data=demo needs none"),
        (["resume=nowhere"], "not a run folder"),
    ],
)
def test_a_mistake_stops_with_one_line(cli, words, message):
    (line,) = cli("train", *words, code=1).err.splitlines()
    assert message in line
    assert not list(Path().glob("outputs/runs/*"))


def test_every_unreadable_file_is_named(cli, photos):
    photos({"a": ("sunny", 10), "b": ("rainy", 10)})
    Path("photos/a/empty.jpg").touch()
    Path("photos/b/cut.jpg").write_bytes(Path("photos/b/0.jpg").read_bytes()[:900])
    for words, code in (([], 1), (["data.skip_unreadable=true"], 0)):
        result = cli("train", *FOLDER, "data.root=photos", *words, code=code)
        assert "empty.jpg" in result.err and "cut.jpg" in result.err


@pytest.mark.parametrize("name", ["a=b (1) [x] ~ü, it's", "2024_01_05", "back\\slash $x {y}"])
def test_paths_work_as_the_shell_passes_them(train, photos, name):
    photos({"a": ("sunny", 8), "b": ("rainy", 8)}, name)
    assert metrics(train(f"data.root={name}", folder=f"out {name}", base=FOLDER))["test/n"] == 4


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            ["data=weather4"],
            [
                "ResNet",
                "optim.SGD",
                "lr: 0.001",
                "schedules.step",
                "max_epochs: 100",
                "batch_size: 40",
            ],
        ),
        (
            ["data=synthetic_fog"],
            ["FogNet", "optim.Adam", "lr: 0.0001", "max_epochs: 50", "batch_size: 64"],
        ),
        (
            ["data=block_crop", "model=resnet15", "optimizer=sgd"],
            ["ResNet", "optim.SGD", "partial: 1.0"],
        ),
        *(
            ([f"experiment={file.stem}"], ["_target_"])
            for file in sorted((ROOT / "conf/experiment").iterdir())
        ),
    ],
)
def test_groups_compose(cli, words, expected):
    text = cli("train", *words, "--cfg", "job").out
    assert all(part in text for part in expected)


@pytest.mark.parametrize(
    "words",
    [
        ["+trainer.limit_train_batches=2", "trainer.gradient_clip_val=1.0"],
        ["trainer.fast_dev_run=true", "logger=csv"],
        ["+trainer.overfit_batches=1"],
        ["trainer.max_steps=3", "trainer.max_epochs=9", "trainer.check_val_every_n_epoch=5"],
        [
            "trainer.accumulate_grad_batches=2",
            "+trainer.val_check_interval=2",
            "trainer.deterministic=false",
        ],
    ],
)
def test_trainer_options(train, words):
    assert 0 < metrics(train(*words))["train/steps"] < 4


def test_help_shows_examples(cli):
    assert "model=resnet15 data=weather4" in cli("train", "--help").out


def test_one_pass_fog_with_real_photos_and_camera_effects(train, photos):
    photos({"foggy": ("foggy", 8), "rainy": ("rainy", 8)})
    words = [
        "recipe=one_pass",
        "pretrained=false",
        "model=timm",
        "model.name=mobilenetv3_small_050",
        "data.block_size=32",
        "data.twins=false",
    ]
    extra = [
        "data.extra=[{root:photos}]",
        "+data.class_map.rainy=clear",
        "calibration.split=val_real",
        "calibration.fit_threshold=true",
    ]
    run = train(*words, *extra, base=FOG)
    assert (
        metrics(run)["train/images"]
        == metrics(train(*words, folder="plain", base=FOG))["train/images"] + 14
    )
    assert card_of(RunFolder(run).best).heads[0].offsets[1] != 0
