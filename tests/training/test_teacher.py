import os
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from roadweather.data.augment import augment
from roadweather.nets.zoo import create_timm_model
from roadweather.runs.folder import RunFolder
from roadweather.schema.storage import cache_folder
from roadweather.training import teacher_features
from roadweather.training.teacher import teach
from tests.helpers import FOG, SWEEP, TINY, card_of, data_of, same_weights


@given(st.integers(0, 2**32 - 1))
def test_a_view_knows_where_its_pixels_came_from(seed):
    places = (np.indices((128, 128))[::-1] * 2).astype(np.uint8)
    frame = np.dstack([*places, places[0]])
    view = augment(frame, 48, (0.6, 1), np.random.default_rng(seed))
    grid = functional.affine_grid(torch.tensor(view.to_frame[None]), [1, 2, 48, 48], False)
    looked_up = functional.grid_sample(
        torch.tensor(places[None]).float(), grid, align_corners=False
    )
    inner = np.s_[..., 16:32, 16:32]  # the rim may repeat the crop's border
    assert np.abs(looked_up[0].numpy() - view.pixels.transpose(2, 0, 1)[:2])[inner].max() < 1


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
def test_a_timm_teacher_softens_the_labels(monkeypatch, name):
    # Random weights stand in for the download.
    monkeypatch.setattr(
        teacher_features,
        "create_timm_model",
        lambda name, size, pretrained, **options: create_timm_model(name, size, False, **options),
    )
    data = data_of(*TINY)
    assert teach(SimpleNamespace(card=data.card), data, name, 0.5, 0, torch.device("cpu")) is None
    target = data.teacher_targets[data.partition.train[0].digest][0]
    assert target.sum() == pytest.approx(1, abs=1e-4)
    assert 0.5 <= target[data.classes.index(data.partition.train[0].label)] < 1


def test_imitation_is_learnt_and_does_not_depend_on_the_cache(train, siglip, monkeypatch):
    monkeypatch.setenv("ROADWEATHER_CACHE", "cache")
    words = [f"teacher.name={siglip}", "teacher.features=8", "trainer.max_epochs=4"]
    first = RunFolder(train(*words))
    losses = [row["train/loss"] for row in first.history()]
    assert losses[0] - losses[-1] > 2  # more than the labels' whole loss
    # Some features come from the cache, and a damaged one is computed again.
    max(cache_folder("teacher").rglob("*.npz"), key=os.path.getmtime).write_bytes(bytes(99))
    assert same_weights(first.best, RunFolder(train(*words, folder="cached")).best)
    assert card_of(first.last).classes == card_of(first.best).classes


def test_fog_blocks_imitate_only_in_one_pass(cli, train, siglip):
    words = [f"teacher.name={siglip}", "teacher.features=4"]
    assert "teacher.weight=0" in cli("train", *FOG, *words, code=1).err
    words.append("teacher.weight=0")
    assert "one_pass" in cli("train", *FOG, *words, code=1).err
    network = ["model=timm", "model.name=mobilenetv4_conv_small_035", "data.block_size=32"]
    run = train(*words, *network, "data.one_pass=true", base=FOG)
    assert RunFolder(run).history()[0]["train/loss"] > 1.5


@pytest.mark.parametrize("fault", ["missing", "other weights"])
def test_a_wrong_teacher_is_named(cli, siglip, fault):
    if fault == "missing":
        shutil.rmtree(siglip)
    else:
        from safetensors.torch import save_file

        save_file({"other": torch.zeros(1)}, siglip / "model.safetensors")
    assert str(siglip) in cli("train", *TINY, f"teacher.name={siglip}", code=1).err


def test_other_weights_in_a_teachers_folder_make_another_job(cli, siglip):
    from safetensors.torch import load_file, save_file

    words = [*SWEEP, f"teacher.name={siglip}", "teacher.features=8"]
    cli(*words)
    assert "already finished" in cli(*words).err
    weights = load_file(siglip / "model.safetensors")
    save_file({key: -value for key, value in weights.items()}, siglip / "model.safetensors")
    progress = cli(*words).err
    assert "Changed: teacher" in progress and "The teacher looks at" in progress
