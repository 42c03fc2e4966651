import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from roadweather.cameras.camera_list import read_cameras
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_extending_examples_train(photos):
    for folder in ("src", "conf"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name, content in blocks("extending.md", r"\w+ file=(\S+)"):
        Path(name).write_text(content)
    photos({"icy": ("snowy", 8), "dry": ("sunny", 8)}, "data/bridges")
    for command in blocks("extending.md", "sh"):
        subprocess.run([sys.executable, *shlex.split(command)[1:]], check=True, env=os.environ)
    assert len(list(Path("outputs/runs").glob("*/model.onnx"))) == 2


def test_python_example(scene, capsys):
    scene("foggy").save("photo.jpg")
    exec(blocks("inference.md", "python")[0])
    assert capsys.readouterr().out.startswith("foggy")


def test_camera_example():
    Path("cameras.yaml").write_text(blocks("cameras.md", "yaml")[0])
    assert [camera.every for camera in read_cameras(["cameras.yaml"], {})] == [1, 60]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
        assert (page.parent / target).exists()
