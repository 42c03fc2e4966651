"""The photos, models and peer environment that the benchmarks share. Each is made once."""

import os
import site
import subprocess
import sys
import venv
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import ROADWEATHER, ROOT, WORK, run

DATA = Path(os.environ.get("ROADWEATHER_DATA", "data")).resolve()


def linked_set(name: str, **per_class: int) -> Path:
    """Split folders of links to the first photos of each class of `weather4/train`."""
    for source in sorted((DATA / "weather4" / "train").iterdir()):
        files = iter(sorted(source.iterdir()))
        for split, count in per_class.items():
            folder = WORK / name / split / source.name
            folder.mkdir(parents=True, exist_ok=True)
            for _, file in zip(range(count), files, strict=False):
                if not (folder / file.name).exists():
                    (folder / file.name).symlink_to(file)
    return WORK / name


def small_photos() -> Path:
    return DATA / "weather4" / "test"


def large_photos() -> Path:
    """1080p JPEGs, tiled from small photos so that they have a camera's amount of detail."""
    folder, files = WORK / "1080p", sorted(small_photos().rglob("*.jpg"))
    folder.mkdir(exist_ok=True)
    rng = np.random.default_rng(0)
    for number in range(len(list(folder.iterdir())), 64):
        tiles = [
            np.asarray(Image.open(files[at]).resize((480, 540))) for at in rng.choice(len(files), 8)
        ]
        frame = np.vstack([np.hstack(tiles[:4]), np.hstack(tiles[4:])])
        Image.fromarray(frame).save(folder / f"{number}.jpg", quality=85)
    return folder


@cache
def int8_model(kind: str) -> Path:
    """ResNet15 or FogNet at the paper's size. Speed does not depend on how well it was trained."""
    folder = WORK / f"model-{kind}"
    if not (folder / "model-int8.onnx").exists():
        data = ["data=weather4", f"data.root={linked_set('tiny', train=20, val=4, test=1)}"]
        if kind == "fognet":
            data = ["data=synthetic_fog", "data.demo=true", "data.scenes=8", "data.score_limit=4"]
        run(
            *ROADWEATHER,
            "train",
            *data,
            "trainer.max_epochs=1",
            "logger=none",
            f"hydra.run.dir={folder}",
        )
        run(*ROADWEATHER, "export", folder, "--int8")
    return folder / "model-int8.onnx"


@cache
def peer_python() -> Path:
    """An environment of its own for Ultralytics, which borrows this one's torch and OpenVINO."""
    folder = WORK / "peer"
    python = folder / "bin" / "python"
    if not (folder / "bin" / "yolo").exists():
        venv.create(folder, symlinks=True)
        (packages,) = folder.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
        pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet"]
        subprocess.run([*pip, "-r", ROOT / "benchmarks" / "requirements.txt"], check=True)
        # Its OpenCV wants a display's libraries; the borrowed one does not.
        subprocess.run([*pip[:-2], "uninstall", "--quiet", "--yes", "opencv-python"], check=True)
    return python
