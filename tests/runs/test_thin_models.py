"""`road-large`, with a tiny random backbone in its place and a model hub on loopback."""

import hashlib
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import save_file

from roadweather import Predictor
from roadweather.nets.model import Model
from roadweather.nets.network import rebuild_network
from roadweather.nets.siglip import SiglipNet
from roadweather.runs.model_files import SHIPPED, onnx_file, weights_file
from roadweather.schema.card import Card
from roadweather.schema.road import HEADS
from roadweather.training.export import export, read_onnx
from roadweather.training.onnx_files import read_model, write_model
from tests.helpers import free_port, http_server

NAME, COMMIT = "someone/tiny-siglip", "c0ffee00" * 5
LARGE = ["predict", "photo.png", "--model", "road-large"]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A folder with the whole model, and with its backbone as the hub would store it."""
    folder, card = tmp_path_factory.mktemp("published"), Card(HEADS, 48, 16, True, calibrated=True)
    torch.manual_seed(0)
    network = SiglipNet(classes=len(card.labels), size=48, name=NAME, width=16, depth=1)
    for weights in network.parameters():  # as after training, no bias is zero
        weights.data += torch.randn_like(weights) / 50
    export(Model(network, card), folder / "whole.onnx", "fp16")
    tower = network.backbone.state_dict(prefix="vision_model.")
    stored = {key: value.contiguous() for key, value in tower.items()}
    save_file(stored | {"text_model.weight": torch.ones(4)}, folder / "model.safetensors")
    return folder


@pytest.fixture
def hub(published, monkeypatch):
    """The requests for the backbone's content."""
    content, downloads = (published / "model.safetensors").read_bytes(), []

    def answer(request):
        if not request.path.startswith(f"/{NAME}/resolve/"):
            return 404, b""
        headers = {"ETag": "tag", "X-Repo-Commit": COMMIT, "Content-Length": len(content)}
        if request.command == "HEAD":
            return 200, b"", headers
        downloads.append(request.path)
        return 200, content, headers

    with http_server(answer) as address:
        use_hub(monkeypatch, address, "publisher")
        yield downloads


def use_hub(monkeypatch, address, cache):
    template = f"http://{address}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr(constants, "ENDPOINT", f"http://{address}")
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(Path(cache).resolve()))


@pytest.fixture(autouse=True)
def _ship_thin_model(cli, published, hub, scene, monkeypatch):
    cli("export", published / "whole.onnx", "--without-backbone", "-o", "thin.onnx")
    hub.clear()
    shutil.rmtree("publisher")
    monkeypatch.setitem(SHIPPED, "road-large", Path("thin.onnx").resolve())
    monkeypatch.setenv("ROADWEATHER_CACHE", str(Path("cache").resolve()))
    scene().save("photo.png")


def test_the_backbone_is_fetched_once_and_gives_the_whole_models_answers(cli, published, hub):
    cli("models")
    assert not hub
    with ThreadPoolExecutor() as pool:
        (joined,) = set(pool.map(onnx_file, ["road-large"] * 3))
    shutil.rmtree("publisher")
    large, whole = Predictor("road-large"), Predictor(published / "whole.onnx")
    assert large.predict("photo.png") == whole.predict("photo.png")
    assert hub == [f"/{NAME}/resolve/{COMMIT}/model.safetensors"]
    assert str(joined) in cli("models").out
    sha256 = hashlib.sha256((published / "model.safetensors").read_bytes()).hexdigest()
    assert large.card.backbone == {"name": NAME, "revision": COMMIT, "sha256": sha256}


def test_a_folder_needs_no_hub_and_the_network_can_be_rebuilt(published, hub, monkeypatch):
    monkeypatch.setenv("ROADWEATHER_BACKBONE", str(published))
    card, weights = read_onnx(weights_file("road-large"))
    model, original = Model(rebuild_network(card), card), read_onnx(published / "whole.onnx")[1]
    model.load_weights(weights, "road-large")
    rebuilt = {key: value for key, value in model.weights().items() if "num_batches" not in key}
    assert all(value.equal(original[key].float()) for key, value in rebuilt.items())
    assert not hub


def test_export_joins_without_torch_into_a_file_that_stands_alone(published):
    script = f"""
import os, sys
os.environ["ROADWEATHER_BACKBONE"] = {str(published)!r}
sys.modules["torch"] = None
from roadweather.cli.main import main
main(["export", "thin.onnx", "-o", "box.onnx"])
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert Predictor("box.onnx").predict("photo.png").heads.keys() == {h.name for h in HEADS}


def test_export_by_name_gives_the_whole_model_and_a_thin_file_says_what_it_lacks(cli):
    cli("export", "road-large", "-o", "box.onnx")
    cli("predict", "photo.png", "--model", "box.onnx")
    assert "lacks its backbone" in cli("predict", "photo.png", "--model", "thin.onnx", code=1).err


def test_no_copy_and_no_network_is_one_line(cli, monkeypatch):
    use_hub(monkeypatch, f"127.0.0.1:{free_port()}", "empty")
    (line,) = cli(*LARGE, code=1).err.splitlines()
    assert NAME in line and "ROADWEATHER_BACKBONE" in line


def test_another_backbone_is_refused_and_nothing_is_kept(cli, monkeypatch):
    monkeypatch.setenv("ROADWEATHER_BACKBONE", ".")
    assert "has no model.safetensors" in cli(*LARGE, code=1).err
    Path("model.safetensors").write_bytes(b"other weights")
    (line,) = cli(*LARGE, code=1).err.splitlines()
    assert "SHA-256" in line and not list(Path("cache").rglob("*.onnx"))


def test_only_a_published_backbone_can_be_left_out(cli, published):
    graph, card = read_model(published / "whole.onnx")
    tensor = next(each for each in graph.graph.initializer if ".backbone." in each.name)
    tensor.raw_data = bytes(len(tensor.raw_data))
    write_model(graph, card, Path("other.onnx"))
    for model, complaint in (("other.onnx", "differs from"), ("road", "no backbone")):
        assert complaint in cli("export", model, "--without-backbone", "-o", "x.onnx", code=1).err
