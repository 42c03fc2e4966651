"""The package as users install it. These tests need the package index."""

import os
import shutil
import site
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import pytest

from tests.helpers import ROOT, TINY, write_video

SOURCES = ["pyproject.toml", "README.md", "conf", "sweeps", "src"]


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(*arguments):
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        "env/bin/python",
        "install",
        "--no-compile",
        *arguments,
    )


@pytest.fixture
def checkout():
    Path("checkout").mkdir()
    for name in SOURCES:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name,
                f"checkout/{name}",
                symlinks=True,
                ignore=shutil.ignore_patterns("__pycache__"),
            )
        else:
            shutil.copy(ROOT / name, "checkout")
    venv.create("env", symlinks=True)
    return Path("checkout").resolve()


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_training_works_outside_the_checkout(checkout, origin):
    if origin == "wheel":  # by way of the sdist
        run(sys.executable, "-m", "build", "--outdir", "dist", checkout)
        install("--no-deps", *Path("dist").glob("*.whl"))
    else:
        git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for words in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *words)
        install("--no-deps", f"git+{checkout.as_uri()}")
    shutil.rmtree(checkout)
    # Borrow torch and the rest, but not the editable install.
    (packages,) = Path("env/lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    assert "done" in run("env/bin/roadweather", "train", "-m", "sweep=headline", *TINY)
    assert run("env/bin/roadweather", "report", "outputs").strip().endswith("index.html")


def test_roadside_install_is_small_and_has_no_torch(checkout, scene):
    install("-r", ROOT / "requirements-inference.txt", "-c", ROOT / "constraints.txt")
    install("--no-deps", checkout)
    size = sum(
        Path(place, name).lstat().st_size for place, _, names in os.walk("env") for name in names
    )
    assert size < 460e6  # byte code and pip add about 60 MB
    scene("foggy").save("photo.jpg")
    assert "foggy" in run("env/bin/roadweather", "predict", "photo.jpg")
    run(
        "env/bin/python",
        "-c",
        "import pkgutil, roadweather\n"
        "for module in pkgutil.walk_packages(roadweather.__path__, 'roadweather.', print):\n"
        "    if module.name.split('.')[1] in ('cameras', 'sinks', 'web'): __import__(module.name)",
    )
    write_video("clip.mp4", [scene("foggy", seed) for seed in range(4)], rate=1)
    assert "foggy" in run("env/bin/roadweather", "watch", "clip.mp4", "--state", "state")
    assert "foggy" in run("env/bin/roadweather", "history", "--state", "state")
    assert list(Path("env").rglob("roadweather/web/static/index.html"))
    result = subprocess.run(["env/bin/roadweather", "train"], capture_output=True, text=True)
    assert "needs the full install" in result.stderr


def test_inference_requirements_repeat_the_projects():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (ROOT / "requirements-inference.txt").read_text().splitlines()
    assert {line for line in lines if not line.startswith("#")} <= set(declared)
