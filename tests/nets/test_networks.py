from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from roadweather import Predictor
from roadweather.media.images import load_frame
from roadweather.nets.model import Model
from roadweather.nets.network import rebuild_network
from roadweather.runs.launch import CONF
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, block_boxes
from roadweather.training.export import export, read_onnx, round_to_half
from tests.helpers import config_of

MODELS = sorted(file.stem for file in (CONF / "model").glob("*.yaml"))


def build(model, *words, classes=("clear", "foggy"), size=64, grid=1, quorum=1, **fields):
    spec = config_of(f"model={model}", *words)["model"]
    torch.manual_seed(0)
    head = Choice("x", list(classes), grid=grid, quorum=quorum)
    card = Card([head], 96, size, network=spec, calibrated=True, **fields)
    return Model(rebuild_network(card), card)


@pytest.mark.parametrize(
    ("model", "size", "classes", "count"),
    [
        ("resnet15", 224, "abcd", 5_433_796),
        ("resnet9", 224, "abcd", pytest.approx(12.9e6, abs=1e5)),
        ("resnet12", 224, "abcd", pytest.approx(6.7e6, abs=1e5)),
        ("resnet18", 224, "abcd", pytest.approx(7.0e6, abs=1e5)),
        ("fognet", 85, "ab", pytest.approx(21.4e6, abs=1e5)),
    ],
)
def test_parameter_counts(model, size, classes, count):
    assert sum(p.numel() for p in build(model, size=size, classes=classes).parameters()) == count


def assert_export_agrees(net, photo, tolerance=2e-4, precision="fp32"):
    photo.save("photo.jpg")
    frames = load_frame("photo.jpg", net.card.frame_size)[None]
    with torch.no_grad():
        # Random networks answer alike for everything. Fitting batch norm and scaling the
        # logits makes a wrong pixel or block order show.
        for layer in net.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 0.5
        varied = torch.tensor(
            np.concatenate([frames, frames[:, ::-1], frames[:, :, ::-1], 255 - frames])
        )
        for _ in range(4):
            net.train().frame_logits(varied)
        logits = net.eval().frame_logits(torch.tensor(frames))[0]
        temperature = max(float(logits.abs().max()), 1e-3)
        head = replace(net.card.heads[0], temperature=temperature, offsets=[0, float(logits.std())])
        net.update_card(heads=[head])
        expected = net(torch.tensor(frames))[0].numpy()
    export(net, Path("model.onnx"), precision)

    predictor = Predictor("model.onnx")
    assert predictor.runtime(frames[0])[0] == pytest.approx(expected[0], abs=tolerance)
    verdict = list(predictor.predict("photo.jpg").probabilities.values())
    assert verdict == pytest.approx(head.vote(expected[0]), abs=tolerance)
    if find_spec("onnxruntime"):
        from onnxruntime import InferenceSession

        plain = InferenceSession("model.onnx").run(
            ["probabilities"], {"frames": frames.repeat(2, 0)}
        )
        assert plain[0] == pytest.approx(expected.repeat(2, 0), abs=2e-4)
    Path("model.onnx").unlink()


@pytest.mark.parametrize("model", MODELS)
def test_every_network_agrees_with_its_export(model, scene):
    assert_export_agrees(build(model), scene(size=(1920, 1080)))


@pytest.mark.parametrize("grid", [2, 3, 4])
@pytest.mark.parametrize(
    ("model", "one_pass"),
    [("fognet", False), ("resnet15", False), ("timm", True), ("fognet", True)],
)
def test_every_grid_agrees_with_its_export(model, one_pass, grid, scene):
    net = build(model, size=32, grid=grid, quorum=2, one_pass=one_pass)
    assert_export_agrees(net, scene(size=(1280, 720)))


@pytest.mark.parametrize("words", [["model.pool=avg", "model.head=max"], ["model.head=avg"]])
def test_pooling_variants_agree_with_their_export(words, scene):
    assert_export_agrees(build("resnet15", *words, size=85), scene(size=(640, 480)))


def test_fp16_export_agrees_and_gives_its_weights_back(scene):
    net = build("timm", "model.name=mobilenetv3_small_100")
    round_to_half(net)
    export(net, Path("half.onnx"), "fp16")
    restored = read_onnx(Path("half.onnx"))[1]
    stored = {key: value for key, value in net.weights().items() if value.ndim}
    assert all(value.equal(restored[key]) for key, value in stored.items())
    assert Path("half.onnx").stat().st_size < 2.4 * sum(p.numel() for p in net.parameters())


def test_blocks_come_in_reading_order():
    net = build("dark_channel", size=32, grid=3)
    for number, (left, top, right, bottom) in enumerate(block_boxes(96, 96, 3)):
        frame = torch.zeros(1, 96, 96, 3, dtype=torch.uint8)
        frame[0, top:bottom, left:right] = 255
        assert net(frame)[0][0].argmax(1).nonzero().ravel().tolist() == [number]


def test_frozen_stages_keep_weights_and_statistics():
    net = build("timm", "model.frozen_stages=2")
    model = net.network.model
    assert not model.blocks[1][-1].bn3.training and not model.conv_stem.weight.requires_grad
    assert model.blocks[2][0].bn1.training and model.blocks[2][0].conv_pw.weight.requires_grad


@pytest.mark.parametrize(
    "spec",
    [
        {"_target_": "pathlib.Path.touch"},
        {"_target_": "roadweather.nets.network.import_module"},
        {"_target_": "roadweather.nets.zoo.TimmNet", "name": "hf-hub:someone/model"},
    ],
)
def test_a_card_can_name_only_known_architectures(spec):
    with pytest.raises(InputError, match=r"is not a network|has no model"):
        rebuild_network(Card([Choice("x", ["a", "b"])], 32, 32, network=spec))


def test_a_mobilenet_judges_each_cell_as_its_own_head_would():
    from roadweather.nets.zoo import TimmNet

    torch.manual_seed(0)
    network = TimmNet(classes=2, size=96, name="mobilenetv4_conv_small_035").eval()
    images = torch.randn(2, 3, 96, 96)
    features = network.model.forward_features(images)
    cells = features.permute(0, 2, 3, 1).reshape(18, -1, 1, 1)
    expected = network.model.forward_head(cells)
    assert torch.allclose(network.classify_grid(images, 3), expected, rtol=1e-3, atol=1e-4)
    assert expected.std(dim=0).min() > 1e-3


@pytest.mark.parametrize("classes", [("foggy", "sunny"), ("clear", "fog")])
def test_the_dark_channel_finds_the_fog_class_by_name(classes):
    white = torch.full((1, 96, 96, 3), 230, dtype=torch.uint8)
    assert classes[build("dark_channel", classes=classes)(white)[0].argmax()].startswith("fog")
    with pytest.raises(InputError, match="of which one is foggy"):
        build("dark_channel", classes=("dry", "wet"))
