import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from roadweather.cameras.camera_list import read_cameras
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_extending_examples_train(photos):
    for folder in ("src", "conf"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name, content in blocks("extending.md", r"\w+ file=(\S+)"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content)
    photos({"icy": ("snowy", 8), "dry": ("sunny", 8)}, "data/bridges")
    for line in "".join(blocks("extending.md", "sh")).splitlines():
        program, *words = shlex.split(line)
        subprocess.run([Path(sys.executable).with_name(program), *words], check=True)
    assert len(list(Path("outputs/runs").glob("*/model.onnx"))) == 4


def test_notebook_example(cli, photos):
    photos({"icy": ("snowy", 8), "dry": ("sunny", 8)})
    exec(blocks("extending.md", "python notebook")[0], names := {})
    assert "test/accuracy" in names["trainer"].callback_metrics
    assert "icy" in cli("predict", "photos/icy", "--model", "model.onnx").out


def test_python_example(scene, capsys):
    scene("foggy").save("photo.jpg")
    exec(blocks("inference.md", "python")[0])
    assert capsys.readouterr().out.startswith("foggy")


def test_camera_example():
    Path("cameras.yaml").write_text(blocks("cameras.md", "yaml")[0])
    assert [camera.every for camera in read_cameras(["cameras.yaml"], {}).cameras] == [1, 60]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text()):
        assert (page.parent / target).exists()
