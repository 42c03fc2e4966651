"""A setting takes effect or is refused. Every key of every group is tried here."""

import hashlib
import re
from pathlib import Path

import pytest
import torch

from roadweather.runs import results, run
from roadweather.runs.folder import RunFolder
from roadweather.runs.launch import CONF
from roadweather.schema.keys import flatten
from tests.helpers import FOG, SWEEP, TINY, config_of, metrics, weights

SMALL = ["model.blocks=1", "model.head=avg", "trainer.precision=32-true"]
WEATHER = " ".join([*TINY, *SMALL])
BLOCKS = " ".join([*FOG, "model=resnet15", *SMALL])
TABLE = WEATHER.replace("data=demo", "data=folder data.root=labels.csv").replace(
    "data.scenes=10", ""
)
TIMM = " ".join([*TINY, "model=timm", "model.name=test_resnet"])
FOGNET = " ".join([*FOG, "data.blocks=1", "trainer.limit_train_batches=1"])

# Starting from the words on the left, each of those on the right must change what a run leaves.
EFFECTIVE = {
    WEATHER: """
        seed=1 export=fp32 calibration.answered=0.5 profile=mine timed_only=true
        data.name=mine data.scenes=12 data.frame_size=40 data.image_size=24 data.batch_size=4
        data.augment=false data.crop=[0.5,0.6] data.camera_effects=1 data.val_share=0.3
        data.split_seed=1 data.score_limit=3 data.fog_twins=1 data.backdrops=1
        model.blocks=2 model.shortcuts=false model.pool=avg model.head=max model.dropout=0.6
        optimizer.lr=0.1 optimizer.weight_decay=0.9 optimizer.fused=false loss.label_smoothing=0.2
        trainer.max_epochs=2 trainer.max_steps=2 trainer.precision=bf16-mixed
        trainer.accumulate_grad_batches=2 trainer.gradient_clip_val=1e-9 trainer.fast_dev_run=true
        trainer.limit_train_batches=2 trainer.num_sanity_val_steps=1 trainer.deterministic=true
        trainer.benchmark=true trainer.profiler=simple trainer.enable_progress_bar=false
        trainer.enable_model_summary=true trainer.max_time=00:00:00:00
    """,
    f"{WEATHER} data.batch_size=2 trainer.max_epochs=2": """
        trainer.limit_val_batches=1 trainer.check_val_every_n_epoch=2
    """,
    f"{WEATHER} trainer.precision=bf16-mixed": "exact_scores=false",
    f"{WEATHER} optimizer=sgd schedule=step schedule.every=2 loss=focal": """
        optimizer.momentum=0.1 schedule.every=1 schedule.factor=0.1 loss.gamma=5
    """,
    f"{WEATHER} logger=csv": "trainer.log_every_n_steps=1 logger.csv.name=mine",
    f"{WEATHER} optimizer.lr=0 schedule=plateau callbacks=early_stopping trainer.max_epochs=4": """
        schedule.patience=0 callbacks.early_stopping.patience=0
    """,
    TABLE: """
        data.root=copy.csv data.test_share=0.4 data.balance=false data.heads=[other]
        +data.class_map.foggy=mist data.extra=[{root:photos/foggy,label:sunny}]
    """,
    BLOCKS: """
        data.blocks=4 data.block_size=20 data.quorum=1 data.fog=realistic data.partial=1
        data.twins=false data.one_pass=true
        calibration.split=val_real calibration.fit_threshold=true
    """,
    f"{TABLE} calibration.fit_threshold=true data.val_share=0.3": "calibration.balanced=[weather]",
    TIMM: "model.name=test_efficientnet model.frozen_stages=1",
    FOGNET: "model.deep=true",
}
# From WEATHER, each of these must stop at once with one line that names it.
REFUSED = """
    finetune=true max_drift=2 calibration.balanced=[weather] teacher.blends=1 data.unlabelled=more
    pretrained=true teacher.weight=0.9 teacher.features=8 upload.photos=true upload.checkpoints=true
    data.root=photos data.test_share=0.5 +data.class_map.mist=foggy data.group_level=3
    data.classes=[foggy,rainy,snowy,sunny,icy] schedule.every=1 schedule.factor=0.1
    trainer.min_epochs=3 trainer.log_every_n_steps=1 trainer.accelerator=none trainer.strategy=none
    +trainer.logger=true +trainer.limit_predict_batches=1 +logger.project=mine +callbacks.patience=3
    +unknown=1 +data.unknown=1 +model.unknown=1 +model.classes=7 +optimizer.unknown=1
    +schedule.unknown=1 +loss.unknown=1 +teacher.unknown=1 +trainer.unknown=1
    hydra/launcher=joblib hydra.sweep.dir=here
"""
# These need more than a changed run to show, and have tests of their own.
ELSEWHERE = """
    init teacher.name model.pretrained data.demo data.workers data.commercial_only
    data.skip_unreadable trainer.devices trainer.num_nodes logger.entity logger.mode
    logger.tensorboard.name callbacks.early_stopping.monitor callbacks.early_stopping.mode
    data.stand_in data.variants data.fresh data.veil
    data.changes.card data.changes.obstruction data.changes.fog
    data.changes.bank data.changes.rain data.changes.snow
"""


def key_of(word):
    return word.lstrip("+").partition("=")[0]


def test_every_key_is_tried():
    options = [
        file for file in CONF.glob("*/*.yaml") if file.parent.name not in ("sweep", "recipe")
    ]
    keys = {
        key for file in options for key in flatten(config_of(f"{file.parent.name}={file.stem}"))
    }
    tried = set(map(key_of, " ".join([*EFFECTIVE.values(), REFUSED, ELSEWHERE]).split()))
    assert {key for key in keys if not re.match(r"choices\.|.*_target_$", key)} <= tried


@pytest.fixture
def outcome(cli, table, monkeypatch):
    """Everything that a run leaves, but for its config and its timings."""
    monkeypatch.setattr(results, "save_figures", lambda *_: None)
    table(
        "label,other", lambda n, weather: f"{weather if n < 26 else 'foggy'},{'ab'[n % 3 > 0]}", 30
    )
    Path("copy.csv").write_text(Path("labels.csv").read_text().rpartition("photos")[0])
    fit, seen = run.fit, []

    def watched_fit(trainer, *rest):
        fit(trainer, *rest)
        plain = trainer.optimizers[0].defaults.get("fused"), trainer.num_sanity_val_steps
        flags = torch.backends.cudnn.benchmark, torch.are_deterministic_algorithms_enabled()
        schedule = getattr(trainer.lr_scheduler_configs[0].scheduler, "patience", None)
        seen[:] = [plain, flags, schedule, type(trainer.profiler)]
        torch.backends.cudnn.benchmark = False
        torch.use_deterministic_algorithms(False)

    monkeypatch.setattr(run, "fit", watched_fit)

    def of(*words):
        folder = RunFolder(Path(f"run{len(list(Path().glob('run*'))):03}"))
        printed = cli("train", *words, f"hydra.run.dir={folder.path}")
        page = (
            cli("report", folder.path).out.strip()
            if "timed_only" in str(words) or "profile=" in str(words)
            else None
        )
        learnt = b"".join(
            each.numpy().tobytes()
            for each in weights(folder.last if folder.last.exists() else folder.best).values()
        )
        return (
            hashlib.sha256(learnt).hexdigest(),
            {
                key: value
                for key, value in folder.metrics().items()
                if key.startswith(("val", "test"))
            },
            [{**row, "seconds": 0} for row in folder.history()],
            {
                str(file.relative_to(folder.path)): file.read_bytes().count(b"\n")
                * (file.suffix == ".csv")
                for file in folder.path.rglob("*.*")
                if "report" not in file.parts
            },
            bool(page and re.search("timed only|Profile:</b> mine", Path(page).read_text())),
            (printed.out + printed.err).count("\n"),
            folder.record()["dataset"],
            list(seen),
        )

    return of


@pytest.mark.parametrize("base", EFFECTIVE, ids=range(len(EFFECTIVE)))
def test_a_setting_takes_effect(outcome, base):
    plain = outcome(*base.split())
    assert outcome(*base.split()) == plain
    assert [word for word in EFFECTIVE[base].split() if outcome(*base.split(), word) == plain] == []


@pytest.mark.parametrize("word", REFUSED.split())
def test_a_setting_without_effect_is_refused(cli, word):
    (line,) = cli("train", *WEATHER.split(), word, code=1).err.splitlines()
    assert re.search("|".join([key_of(word).rpartition(".")[2].replace("_", "."), "icy"]), line)
    assert not list(Path().rglob("run.json"))


def test_a_resumed_run_refuses_every_setting_that_it_cannot_change(cli, weather_run):
    free = r"trainer\.(max_|enable_|profiler)"
    for word in (word for word in EFFECTIVE[WEATHER].split() if not re.match(free, word)):
        if word != "export=fp32":
            assert (
                key_of(word) in cli("train", f"resume={weather_run}", "data=demo", word, code=1).err
            )
    for word in ("model=resnet9", "recipe=fast", "loss=focal", "hydra.run.dir=other", "-m"):
        cli("train", f"resume={weather_run}", word, code=1)
    assert "already finished" in cli("train", f"resume={weather_run}", "data=demo", "seed=0").err


@pytest.mark.parametrize(
    "words",
    [
        "init=weather model=resnet9",
        "init=weather data.image_size=96",
        "init=weather model=timm model.name=resnet18",
        "recipe=finetune pretrained=true",
        "-m recipe=finetune model=resnet9,resnet50",
        "-m teacher.weight=0.2,0.4",
        "-m data.workers=0,1",
        "data.augment=false data.crop=[0.5,0.6]",
        "model=dark_channel optimizer.lr=0.1",
        "optimizer=[sgd,adam]",
        "experiment=weather recipe=fast",
        "optimizer.fused=true trainer.gradient_clip_val=1",
    ],
)
def test_a_setting_that_another_overrules_is_refused(cli, words):
    (line,) = cli("train", "data=demo", "data.scenes=10", *words.split(), code=1).err.splitlines()
    assert re.search("no effect|same run|unsafe", line) and not list(Path().rglob("run.json"))


def test_what_a_recipe_sets_can_be_switched_off(cli, train):
    assert config_of("recipe=fast")["model"]["pretrained"] is True
    model = config_of("recipe=fast", "pretrained=false")["model"]
    assert (model["pretrained"], model["frozen_stages"]) == (False, 0)
    run = train("recipe=distilled", "teacher.name=null", "pretrained=false", "export=fp16")
    assert RunFolder(run).model.stat().st_size < 2.4 * metrics(run)["model/parameters"]


def test_a_fixed_setting_may_serve_only_some_jobs_of_a_sweep(cli):
    cli(*SWEEP, "data.augment=true,false", "data.crop=[0.5,0.6]")


def test_no_fused_sgd_beside_a_loss_scaler():
    from types import SimpleNamespace

    from roadweather.runs.assembly import _with_fused

    sgd = config_of("optimizer=sgd")["optimizer"]
    for precision, fused in (("16-mixed", False), ("bf16-mixed", True)):
        trainer = SimpleNamespace(gradient_clip_val=None, precision=precision)
        assert _with_fused(sgd, trainer)["fused"] is fused


def test_an_experiment_only_names_data_and_a_recipe():
    import yaml

    for file in (CONF / "experiment").iterdir():
        (choices,) = yaml.safe_load(file.read_text()).values()
        assert [key for choice in choices for key in choice] == [
            "override /data",
            "override /recipe",
        ]
