"""The modules and DataModules as a notebook uses them."""

import runpy
import sys
from pathlib import Path

import pytest
import torch
from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import ModelCheckpoint, StochasticWeightAveraging
from pytorch_lightning.tuner import Tuner
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from roadweather import (
    BlockCropDataModule,
    Choice,
    FogModule,
    FolderDataModule,
    HeadsModule,
    Predictor,
    Quantity,
    SyntheticFogDataModule,
    Weather4DataModule,
    WeatherModule,
)
from roadweather.nets.resnet import ResNet
from roadweather.schema.errors import InputError
from tests.helpers import ROOT, data_of, metrics, same_weights


class Viewing(nn.Module):
    """Written as tutorials do: `view` needs the default memory layout."""

    def __init__(self, outputs=2, side=2):
        super().__init__()
        self.convolution, self.pool = nn.Conv2d(3, 8, 3, stride=2), nn.AdaptiveAvgPool2d(side)
        self.last = nn.LazyLinear(outputs)

    def forward(self, images):
        features = self.pool(self.convolution(4 * images - 2).relu())
        return self.last(features.view(features.size(0), -1))


def trainer_of(**options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return Trainer(
        **quiet | {"max_epochs": 2, "enable_checkpointing": "callbacks" in options} | options
    )


@pytest.fixture
def data(photos, monkeypatch):
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")  # so that it is gone after the test
    seed_everything(0)
    photos({"fog": ("foggy", 20), "sun": ("sunny", 20)})
    return FolderDataModule("photos", image_size=34, frame_size=48, batch_size=8)


def test_the_example_script(monkeypatch, capsys):
    monkeypatch.setenv("PL_GLOBAL_SEED", "0")
    monkeypatch.setattr(sys, "argv", ["notebook.py"])
    runpy.run_path(str(ROOT / "examples/notebook.py"))
    assert "foggy is called foggy" in capsys.readouterr().out


@pytest.mark.parametrize("side", [2, 3])  # the tracer cannot pool 16 cells into 3
def test_any_network_trains_and_its_export_agrees(data, side):
    module, trainer = (
        WeatherModule(Viewing(side=side), data.classes, lr=0.02),
        trainer_of(max_epochs=20),
    )
    trainer.fit(module, data)
    assert trainer.validate(module, data, verbose=False)[0]["val/accuracy"] > 0.7
    assert trainer.test(module, data, verbose=False)[0]["test/accuracy"] > 0.7
    probabilities = torch.cat(trainer.predict(module, data))
    predictor = Predictor(module.export("model.onnx"))
    for case, expected in zip(data.partition.scored["test"], probabilities, strict=True):
        found = list(predictor.predict(case.photo.path).probabilities.values())
        assert found == pytest.approx(expected.tolist(), abs=1e-3)
    assert predictor.card.heads[0].temperature != 1
    assert module.training and str(ROOT).encode() not in Path("model.onnx").read_bytes()


def test_forward_is_the_networks_own_before_and_after_training(data):
    network, images = Viewing(), torch.rand(3, 3, 34, 34)
    module = WeatherModule(network, classes=data.classes)
    assert torch.allclose(module(images), network(images), atol=1e-5)
    trainer_of().fit(module, data)
    assert torch.allclose(module(images), network(images), atol=1e-5)
    frames, _ = next(iter(data.test_dataloader()))
    assert module(frames).shape == (len(frames), 2)


def test_load_from_checkpoint(data):
    images = torch.rand(2, 3, 34, 34)
    for network, options in (
        (ResNet(classes=2, size=34, blocks=1), {}),
        (Viewing(), {"network": Viewing()}),
    ):
        module, trainer = WeatherModule(network, data.classes, lr=0.005), trainer_of()
        trainer.fit(module, data)
        trainer.save_checkpoint("module.ckpt")
        loaded = WeatherModule.load_from_checkpoint("module.ckpt", **options)
        assert loaded.eval()(images).equal(module.eval()(images))
        assert (loaded.lr, loaded.card) == (0.005, module.card)
        assert Predictor(loaded.export("model.onnx")).card.classes == data.classes
    with pytest.raises(InputError, match="pass network="):
        WeatherModule.load_from_checkpoint("module.ckpt")


@pytest.mark.filterwarnings("ignore:Checkpoint directory")
def test_a_resumed_trainer_equals_an_unbroken_one(data):
    def fit(folder, epochs, start=None):
        torch.manual_seed(0)
        keep = ModelCheckpoint(folder, "last", enable_version_counter=False)
        module = WeatherModule(Viewing(), data.classes)
        trainer_of(max_epochs=epochs, callbacks=[keep]).fit(module, data, ckpt_path=start)
        return keep.best_model_path

    assert same_weights(fit("broken", 3, fit("broken", 1)), fit("whole", 3))


def test_the_tuner_finds_a_rate_and_a_batch_size(data):
    module, tuner = (
        WeatherModule(Viewing(), data.classes),
        Tuner(trainer := trainer_of(max_epochs=20)),
    )
    found = tuner.lr_find(
        module, datamodule=data, num_training=30, min_lr=1e-4, early_stop_threshold=None
    )
    assert module.lr == found.suggestion() != 1e-3
    size = tuner.scale_batch_size(
        module, datamodule=data, init_val=3, max_trials=2, steps_per_trial=1
    )
    assert len(next(iter(data.train_dataloader()))[0]) == size != 8
    trainer.fit(module, data)
    assert trainer.optimizers[0].param_groups[0]["lr"] == module.lr


def test_lightnings_weight_averaging_and_overfitting(data):
    module = WeatherModule(ResNet(classes=2, size=34, blocks=1), data.classes)
    trainer = trainer_of(
        max_epochs=3, callbacks=[StochasticWeightAveraging(0.01)], overfit_batches=2
    )
    trainer.fit(module, data)
    assert Predictor(module.export("model.onnx")).card.calibrated


@pytest.mark.parametrize("kind", [SyntheticFogDataModule, BlockCropDataModule])
def test_fog_by_block_with_any_network(kind, scene):
    data = kind(demo=True, scenes=10, blocks=4, block_size=18, frame_size=48, batch_size=8)
    module, trainer = FogModule(Viewing()), trainer_of()
    trainer.fit(module, data)
    assert {"test/accuracy", "test/block_accuracy"} <= trainer.test(module, data, verbose=False)[
        0
    ].keys()
    assert module(torch.rand(2, 3, 48, 48)).shape == (2, 4, 2)
    assert len(Predictor(module.export("fog.onnx")).predict(scene()).blocks) == 4


def test_plain_loaders_with_missing_labels_for_two_heads():
    torch.manual_seed(0)
    level = torch.rand(64)
    images = level.view(-1, 1, 1, 1).expand(-1, 3, 18, 18)
    labels = {
        "light": (level > 0.5).long().index_fill(0, torch.arange(16), -1),
        "level": level.where(torch.arange(64) < 48, torch.nan),
    }
    loader = DataLoader(
        [(image, {key: labels[key][n] for key in labels}) for n, image in enumerate(images)], 16
    )
    heads = [Choice("light", ["night", "day"]), Quantity("level", centre=0.5, spread=0.3)]
    module, trainer = HeadsModule(Viewing(3), heads, lr=0.02), trainer_of(max_epochs=30)
    trainer.fit(module, loader, loader)
    scores = trainer.test(module, loader, verbose=False)[0]
    assert scores["test/light/accuracy"] > 0.9 and scores["test/level/mean_error"] < 0.08


def test_an_export_that_would_mislead_is_refused():
    loader = DataLoader(TensorDataset(torch.randn(8, 3, 18, 18), torch.arange(8) % 2), 4)
    module = WeatherModule(Viewing(), ["a", "b"])
    trainer_of().fit(module, loader)
    with pytest.raises(InputError, match="not calibrated"):
        module.export("model.onnx")
    trainer_of().validate(module, loader, verbose=False)
    with pytest.raises(InputError, match="outside 0 to 1"):
        module.export("model.onnx")


def test_a_mismatch_is_named(data):
    with pytest.raises(InputError, match="the data or checkpoint has fog, sun"):
        trainer_of().fit(WeatherModule(Viewing(), ["sun", "fog"]), data)
    with pytest.raises(InputError, match=r"gives \(2, 5\)"):
        trainer_of().fit(WeatherModule(Viewing(5), data.classes), data)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (FolderDataModule, "folder"),
        (Weather4DataModule, "weather4"),
        (SyntheticFogDataModule, "synthetic_fog"),
        (BlockCropDataModule, "block_crop"),
    ],
)
def test_a_datamodules_defaults_are_its_configs(kind, name):
    configured = data_of(f"data={name}", "data.demo=true", "data.scenes=10").settings
    plain = kind(demo=True, scenes=10).settings
    assert configured.model_dump(exclude={"root"}) == plain.model_dump(exclude={"root"})


def test_a_runs_checkpoint_is_tested_by_a_plain_trainer(weather_run):
    best = weather_run / "checkpoints/best.ckpt"
    data = FolderDataModule(demo=True, scenes=40, frame_size=48, image_size=32)
    module = WeatherModule.load_from_checkpoint(best)
    (scores,) = trainer_of().test(module, data, ckpt_path=best, verbose=False)
    assert scores["test/accuracy"] == pytest.approx(metrics(weather_run)["test/accuracy"])
