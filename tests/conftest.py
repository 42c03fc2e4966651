import os
from pathlib import Path

# Before NumPy and torch load: test workers share the cores, and nothing may leave the machine.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", HF_HUB_OFFLINE="1")
for name in [name for name in os.environ if name.startswith(("WANDB_", "ROADWEATHER_"))]:
    del os.environ[name]

import numpy as np
import pytest
from filelock import FileLock
from hypothesis import settings
from PIL import Image

from tests.helpers import FOG, TINY, run_in_process

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def shared(tmp_path_factory):
    """A folder for all test workers, which also keeps caches and keys away from the user's own."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["ROADWEATHER_CACHE"] = str(folder / "cache")
    os.environ["ROADWEATHER_STATE"] = str(folder / f"state-{os.getpid()}")
    for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"):
        os.environ[name] = str(folder / name.lower())
    return folder


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ROADWEATHER_STATE", str(tmp_path / "default-state"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli(capfd):
    """Run a command in this process, which saves loading torch again."""

    def run(*words, code=0):
        capfd.readouterr()
        exit_code = run_in_process(words)
        result = capfd.readouterr()
        assert exit_code == code, result.err
        assert "Traceback" not in result.err or code == 3
        return result

    return run


@pytest.fixture
def train(cli):
    """Train a tiny run in a folder of the test's own."""

    def run(*words, folder="run", base=TINY):
        cli("train", *base, f"hydra.run.dir={folder}", *words)
        return Path(folder)

    return run


def _trained(shared, name, words):
    with FileLock(shared / f"{name}.lock"):
        if not (shared / name / "metrics.json").exists():
            assert run_in_process(["train", *words, f"hydra.run.dir={shared / name}"]) == 0
    return shared / name


@pytest.fixture(scope="session")
def weather_run(shared):
    words = ["data.scenes=40", "data.batch_size=16", "trainer.max_epochs=8", "export=fp32"]
    return _trained(shared, "weather", [*TINY, *words])


@pytest.fixture(scope="session")
def fog_run(shared):
    return _trained(shared, "fog", [*FOG, "data.scenes=40", "trainer.max_epochs=6", "export=fp32"])


@pytest.fixture(scope="session")
def heads_run(shared):
    words = ["data=scenes", "data.scenes=40", "data.batch_size=16", "trainer.max_epochs=14"]
    return _trained(shared, "heads", [*words, "model=resnet9", "logger=none"])


@pytest.fixture
def table(photos):
    """Write `labels.csv` for foggy and sunny scenes. `cells(n, weather)` gives a row's others."""

    def write(header="label", cells=lambda n, weather: weather, count=20, name="labels.csv"):
        weathers = ("foggy", "sunny")
        photos({weather: (weather, count // 2) for weather in weathers})
        rows = [
            f"photos/{weathers[n % 2]}/{n // 2}.jpg,{cells(n, weathers[n % 2])}"
            for n in range(count)
        ]
        Path(name).write_text("\n".join([f"path,{header}", *rows]) + "\n")
        return Path(name)

    return write


@pytest.fixture(scope="session")
def scene():
    from roadweather.data.scenes import draw_scene

    def draw(weather="sunny", seed=0, size=(256, 256)):
        rng = np.random.default_rng([99, seed])
        return Image.fromarray(draw_scene(weather, rng)).resize(size)

    return draw


@pytest.fixture
def photos(scene):
    """Write scenes into folders, such as {"train/fog": ("foggy", 8)}."""

    def write(layout, root="photos"):
        seed = 0
        for place, (weather, count) in layout.items():
            Path(root, place).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                seed += 1
                scene(weather, seed, (96, 64)).save(Path(root, place, f"{number}.jpg"))
        return Path(root)

    return write


@pytest.fixture
def siglip():
    """A tiny one with random weights, saved as the hub stores it."""
    import torch
    from transformers import SiglipVisionConfig, SiglipVisionModel

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 64, "num_attention_heads": 1}
    model = SiglipVisionModel(SiglipVisionConfig(num_hidden_layers=1, **sizes))
    model.save_pretrained("siglip")
    return Path("siglip").resolve()
