from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from roadweather import Predictor
from roadweather.cli.train import CONF
from roadweather.core.blocks import block_boxes, vote
from roadweather.core.card import Card
from roadweather.core.errors import InputError
from roadweather.core.images import load_frame
from roadweather.nets.classifier import BlockClassifier
from roadweather.training.export import classifier_from_onnx, export, round_to_half

MODELS = sorted(file.stem for file in (CONF / "model").glob("*.yaml"))


def build(model, *words, classes=("clear", "foggy"), size=64, grid=1, frame_size=96, **fields):
    with initialize_config_dir(str(CONF)):
        spec = OmegaConf.to_container(compose("train", [f"model={model}", *words]).model)
    torch.manual_seed(0)
    task = "fog" if len(classes) == 2 else "weather"
    return BlockClassifier(Card(list(classes), frame_size, size, spec, task, grid, **fields))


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


def assert_export_agrees(classifier, photo, tolerance=2e-4, precision="fp32"):
    photo.save("photo.jpg")
    frames = load_frame("photo.jpg", classifier.card.frame_size)[None]
    with torch.no_grad():
        # Random networks answer alike for everything. Fitting batch norm and scaling the
        # logits makes a wrong pixel or block order show.
        for layer in classifier.modules():
            if isinstance(layer, torch.nn.BatchNorm2d):
                layer.momentum = 0.5
        varied = torch.tensor(
            np.concatenate([frames, frames[:, ::-1], frames[:, :, ::-1], 255 - frames])
        )
        for _ in range(4):
            classifier.train().frame_logits(varied)
        logits = classifier.eval().frame_logits(torch.tensor(frames))
        classifier.update_card(
            temperature=max(float(logits.abs().max()), 1e-3), fog_bias=float(logits.std())
        )
        expected = classifier(torch.tensor(frames)).numpy()
    export(classifier, Path("model.onnx"), precision)

    predictor = Predictor("model.onnx")
    assert predictor.runtime(frames[0]) == pytest.approx(expected[0], abs=tolerance)
    verdict = list(predictor.predict("photo.jpg").probabilities.values())
    assert verdict == pytest.approx(vote(expected[0], classifier.card.quorum), abs=tolerance)
    plain = onnxruntime.InferenceSession("model.onnx").run(None, {"frames": frames.repeat(2, 0)})
    assert plain[0] == pytest.approx(expected.repeat(2, 0), abs=2e-4)
    Path("model.onnx").unlink()


@pytest.mark.parametrize("model", MODELS)
def test_i4_every_network_agrees_with_its_export(model, scene):
    assert_export_agrees(build(model), scene(size=(1920, 1080)))


@pytest.mark.parametrize("grid", [2, 3, 4])
@pytest.mark.parametrize(
    ("model", "one_pass"), [("fognet", False), ("resnet15", False), ("timm", True)]
)
def test_i4_every_grid_agrees_with_its_export(model, one_pass, grid, scene):
    classifier = build(model, size=32, grid=grid, quorum=2, one_pass=one_pass)
    assert_export_agrees(classifier, scene(size=(1280, 720)))


@pytest.mark.parametrize("words", [["model.pool=avg", "model.head=max"], ["model.head=avg"]])
def test_i4_pooling_variants_agree_with_their_export(words, scene):
    assert_export_agrees(build("resnet15", *words, size=85), scene(size=(640, 480)))


def test_fp16_export_agrees_and_gives_its_weights_back(scene):
    classifier = build("timm", "model.name=mobilenetv3_small_100")
    round_to_half(classifier)
    export(classifier, Path("half.onnx"), "fp16")
    restored = classifier_from_onnx(Path("half.onnx")).state_dict()
    assert all(value.equal(restored[key]) for key, value in classifier.state_dict().items())
    assert Path("half.onnx").stat().st_size < 2.4 * sum(p.numel() for p in classifier.parameters())


def test_blocks_come_in_reading_order():
    classifier = build("dark_channel", size=32, grid=3)
    for number, (left, top, right, bottom) in enumerate(block_boxes(96, 96, 3)):
        frame = torch.zeros(1, 96, 96, 3, dtype=torch.uint8)
        frame[0, top:bottom, left:right] = 255
        assert classifier(frame)[0].argmax(1).nonzero().ravel().tolist() == [number]


def test_frozen_stages_keep_weights_and_statistics():
    classifier = build("timm", "model.frozen_stages=2").train()
    model = classifier.network.model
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
def test_t3_a_card_can_name_only_known_architectures(spec):
    with pytest.raises(InputError, match=r"is not a network|has no model"):
        BlockClassifier(Card(["a", "b"], 32, 32, spec))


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
