"""A user's own network, data set and callback, and the code that a stored file must not run."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import torch
import yaml

from roadweather import Predictor
from roadweather.runs.folder import RunFolder
from tests.helpers import SWEEP, TINY, jobs, metrics, run_process, same_weights

CODE = """
import os
from pathlib import Path

import pytorch_lightning as pl
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset, random_split

from my_layers import activation

Path("imported").touch()


class Net(nn.Sequential):
    def __init__(self, num_classes, width=8):
        pool = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.1)]
        super().__init__(nn.Conv2d(3, width, 3), activation(), *pool, nn.Linear(width, num_classes))


class Tints(Dataset):
    classes = ["Red", "green", "blue"]

    def __len__(self):
        return 90

    def __getitem__(self, at):
        image = torch.rand(3, 24, 24, generator=torch.Generator().manual_seed(at)) / 2
        image[at % 3] += 0.5
        return image, at % 3


class TintModule(pl.LightningDataModule):
    classes = Tints.classes

    def setup(self, stage):
        if stage == "fit":
            self.parts = random_split(Tints(), [60, 15, 15])

    def train_dataloader(self):
        return DataLoader(self.parts[0], 10, shuffle=True)

    def val_dataloader(self):
        return DataLoader(self.parts[1], 10)

    def test_dataloader(self):
        return DataLoader(self.parts[2], 10)


class Spy(pl.Callback):
    def on_train_epoch_start(self, trainer, module):
        if trainer.current_epoch == int(os.environ.get("STOP_AT", -1)):
            raise OSError("power cut")

    def on_test_end(self, trainer, module):
        Path("spied").write_text(str(float(trainer.callback_metrics["test/accuracy"])))
"""
CONFIGS = {
    "model/mine": "_target_: my_code.Net\nwidth: 8",
    "data/tints": "_target_: my_code.Tints",
    "data/tint_module": "_target_: my_code.TintModule",
    "callbacks/spy": "spy: {_target_: my_code.Spy}",
}
OWN = ["--config-dir", "mine", "model=mine", "callbacks=spy", "logger=none", "optimizer.lr=0.03"]


def forget_code():
    for name in ("my_code", "my_layers"):
        sys.modules.pop(name, None)
    Path("imported").unlink(missing_ok=True)


@pytest.fixture(autouse=True)
def own_files(monkeypatch):
    monkeypatch.setattr(sys, "path", [place for place in sys.path if place])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("my_code.py").write_text(CODE)
    Path("my_layers.py").write_text("from torch.nn import ReLU as activation\n")
    for name, text in CONFIGS.items():
        Path("mine", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mine", f"{name}.yaml").write_text(text)
    yield
    forget_code()


@pytest.mark.parametrize("data", ["tints", "tint_module"])
def test_own_network_data_and_callback_train_and_deploy_without_their_code(train, cli, data):
    run = train(f"data={data}", "trainer.max_epochs=12", base=OWN)
    assert float(Path("spied").read_text()) == metrics(run)["test/accuracy"] == 1
    forget_code()
    Path("my_code.py").unlink()
    pixels = torch.randint(0, 128, (60, 80, 3), dtype=torch.uint8).numpy()
    pixels[..., 2] += 127
    assert (
        Predictor(cli("export", run, "-o", "model.onnx").out.strip()).predict(pixels).label
        == "blue"
    )
    assert "mine on " + data in Path(cli("report", run).out.strip()).read_text()


def test_targets_on_the_command_line_in_a_process_of_its_own():
    words = ["model._target_=my_code.Net", "+model.width=5", "+callbacks.spy._target_=my_code.Spy"]
    result = run_process("train", *TINY, *words, "export=fp32", "logger=wandb", "hydra.run.dir=run")
    assert result.returncode == 0 and "warning" not in result.stderr.lower(), result.stderr
    assert metrics("run")["model/parameters"] == 5 * 28 + 4 * 6 and Path("spied").exists()


def test_a_torchvision_factory_is_a_network(train):
    assert (
        metrics(train("model._target_=torchvision.models.shufflenet_v2_x0_5"))["model/parameters"]
        < 4e5
    )


def test_a_run_on_own_code_resumes_only_when_that_code_is_named(cli, train, monkeypatch):
    words = [*OWN, "data=tint_module", "trainer.max_epochs=3", "export=null"]
    monkeypatch.setenv("STOP_AT", "2")
    assert "--config-dir" in cli("train", *words, "hydra.run.dir=broken", code=1).err
    monkeypatch.delenv("STOP_AT")
    forget_code()
    assert "not run unasked" in cli("train", "resume=broken", code=1).err
    assert not Path("imported").exists()
    cli("train", "resume=broken", "--config-dir", "mine")
    assert same_weights(*(RunFolder(run).last for run in (Path("broken"), train(base=words))))


def test_editing_the_network_or_what_it_imports_makes_another_job(cli):
    words = [*SWEEP, *OWN, "export=fp32"]

    def is_reused():
        forget_code()
        return "already finished" in cli(*words).err

    assert not is_reused() and jobs()[0].model.exists()
    Path("my_code.py").write_text(f'"""A docstring."""\n# and a comment\n{CODE}')
    assert is_reused()
    Path("my_layers.py").write_text("from torch.nn import Tanh as activation\n")
    assert not is_reused()


def test_fine_tuning_an_own_network_needs_its_name(cli, train):
    source = train(*OWN[:3], "export=fp32", folder="source")
    assert "not run unasked" in cli("train", *TINY, f"init={source}", code=1).err
    for start in (source, source / "model.onnx"):
        tuned = train(*OWN[:3], f"init={start}", folder=f"from-{start.name}")
        assert metrics(tuned)["before/accuracy"] == metrics(source)["test/accuracy"]


@pytest.mark.parametrize(
    "place", ["model", "data", "optimizer", "schedule", "loss", "logger", "callbacks"]
)
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_strangers_run_folder_runs_no_code(cli, weather_run, place, is_nested):
    folder = RunFolder(Path(shutil.copytree(weather_run, "theirs")))
    sys.path.append(str(Path.cwd()))
    config, trap = folder.config(), {"_target_": "my_code.Net"}
    config[place] |= {"name": trap} if is_nested else trap
    folder.config_file.write_text(yaml.safe_dump(config))
    folder.metrics_file.unlink()
    assert "not run unasked" in cli("train", "resume=theirs", code=1).err
    cli("report", "theirs")
    assert not Path("imported").exists()


@pytest.mark.parametrize("is_nested", [False, True])
def test_a_strangers_checkpoint_runs_no_code(cli, weather_run, is_nested):
    sys.path.append(str(Path.cwd()))
    stored, trap = (
        torch.load(RunFolder(weather_run).best, weights_only=True),
        {"_target_": "my_code.Net"},
    )
    stored["card"]["network"] |= {"pool": trap} if is_nested else trap
    torch.save(stored, "theirs.ckpt")
    cli("export", "theirs.ckpt", "-o", "model.onnx", code=1)
    assert "not run unasked" in cli("train", *TINY, "init=theirs.ckpt", code=1).err
    assert not Path("imported").exists()


def test_a_run_returns_its_score_to_the_sweeper(cli):
    Path("my_code.py").write_text(
        "from hydra.experimental.callback import Callback\n"
        "class Listener(Callback):\n"
        "    def on_job_end(self, config, job_return, **_):\n"
        "        print('returned', job_return.return_value)\n"
    )
    sys.path.append(str(Path.cwd()))
    printed = cli(*SWEEP, "+hydra.callbacks.listener._target_=my_code.Listener").out
    assert json.loads(printed.split()[1]) == jobs()[0].metrics()["val/accuracy"]


def test_a_strangers_sweep_plan_runs_no_code(cli):
    cli(*SWEEP, "model.dropout=0.1,0.2")
    file = Path("sweep/model.dropout.sweep.json")
    plan = json.loads(file.read_text())
    plan["jobs"][0]["swept"] = ["model._target_=my_code.Net"]
    file.write_text(json.dumps(plan))
    cli(*SWEEP, "model.dropout=0.2,0.3")
    assert not Path("imported").exists() and len(jobs()) == 3
