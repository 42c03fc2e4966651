"""The tuned layers give the values and gradients of the plain ones."""

import copy

import pytest
import torch
from torch import nn

from roadweather.nets.depthwise import speed_up_depthwise
from roadweather.nets.resize import resize
from roadweather.nets.spectral import SpectralConv2d
from roadweather.nets.stem import Stem


def assert_same(fast, plain, images, tolerance=1e-4):
    results = []
    for layer in (fast, plain):
        inputs = images.clone(memory_format=torch.channels_last).requires_grad_()
        output = layer(inputs)
        output.backward(torch.randn(output.shape, generator=torch.Generator().manual_seed(1)))
        of_inputs = [] if isinstance(fast, Stem) else [inputs.grad]
        statistics = [buffer for buffer in layer.buffers() if buffer.is_floating_point()]
        results.append([output, *of_inputs, *(p.grad for p in layer.parameters()), *statistics])
    for ours, theirs in zip(*results, strict=True):
        assert (ours - theirs).norm() <= tolerance * theirs.norm()


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("size", [32, 37])
def test_stem_is_convolution_norm_relu_pool_and_stride(size, training):
    torch.manual_seed(0)
    stem = Stem(16, "max").train(training)
    for values in (stem.norm.weight, stem.norm.bias, stem.norm.running_mean):
        nn.init.normal_(values)  # negative scales too
    layers = [stem.conv, stem.norm, nn.ReLU(), nn.MaxPool2d(3, 2, 1), nn.MaxPool2d(1, 2)]
    assert_same(stem, copy.deepcopy(nn.Sequential(*layers)), torch.randn(6, 3, size, size) + 0.5)


@pytest.mark.parametrize("size", [4, 21, 42])
def test_spectral_convolution(size):
    torch.manual_seed(0)
    fast, plain = SpectralConv2d(6, 8, 5), nn.Conv2d(6, 8, 5, padding=2)
    plain.load_state_dict(fast.state_dict())
    assert_same(fast, plain, torch.randn(3, 6, size, size))


@pytest.mark.parametrize("size", [8, 9])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("kernel", [3, 5])
def test_depthwise_convolution(kernel, stride, size):
    torch.manual_seed(0)
    plain = nn.Conv2d(8, 8, kernel, stride, kernel // 2, groups=8, bias=False)
    fast = copy.deepcopy(plain)
    speed_up_depthwise(fast)
    assert type(fast) is not nn.Conv2d
    assert_same(fast, plain, torch.randn(3, 8, size, size))


@pytest.mark.parametrize("size", [16, 37, 48, 85, 36, 3])
def test_resize_is_bilinear(size):
    frames = torch.randint(256, (2, 48, 48, 3), dtype=torch.uint8, generator=torch.Generator())
    plain = nn.Upsample(size, mode="bilinear")(frames.permute(0, 3, 1, 2).float())
    assert torch.allclose(resize(frames, 48, size).permute(0, 3, 1, 2), plain, atol=0.01)
