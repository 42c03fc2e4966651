"""A quicker backward pass for the depthwise convolutions of mobile networks on a CPU.

oneDNN has tuned depthwise gradients only for stride 1 (inputs) and 3x3 kernels (weights), and is
20 times slower on the rest. Both reduce to those cases.
"""

from itertools import product
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional, grad


def speed_up_depthwise(model: nn.Module) -> None:
    for layer in model.modules():
        if (
            type(layer) is nn.Conv2d
            and layer.groups == layer.in_channels == layer.out_channels
            and (layer.kernel_size, layer.padding) in (((3, 3), (1, 1)), ((5, 5), (2, 2)))
            and layer.stride in ((1, 1), (2, 2))
            and layer.dilation == (1, 1)
            and layer.bias is None
        ):
            layer.__class__ = _DepthwiseConv2d


class _DepthwiseConv2d(nn.Conv2d):
    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu):
            return super().forward(input)
        return _Depthwise.apply(input, self.weight.to(input.dtype), self.stride[0])


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor, stride: int) -> Tensor:
        ctx.save_for_backward(images, weight)
        ctx.stride = stride
        return functional.conv2d(
            images, weight, None, stride, weight.shape[-1] // 2, 1, len(weight)
        )

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        images, weight = ctx.saved_tensors
        stride, channels, margin = ctx.stride, len(weight), weight.shape[-1] // 2
        of_output = gradients[0].to(images.dtype).contiguous(memory_format=torch.channels_last)

        spread = of_output
        if stride > 1:
            spread = torch.zeros_like(images)
            spread[..., ::stride, ::stride] = of_output
        of_images = functional.conv2d(spread, weight.flip(2, 3), None, 1, margin, 1, channels)

        of_weight = torch.empty_like(weight)
        padded = functional.pad(images, (margin,) * 4) if margin > 1 else images
        height, width = images.shape[2:]
        for top, left in product(range(0, 2 * margin - 1, 2), repeat=2):  # 3x3 parts of the kernel
            window = padded[..., top : top + height + 2, left : left + width + 2]
            of_weight[..., top : top + 3, left : left + 3] = grad.conv2d_weight(
                window.contiguous(memory_format=torch.channels_last),
                (channels, 1, 3, 3),
                of_output,
                stride,
                padding=0 if margin > 1 else 1,
                groups=channels,
            )
        return of_images, of_weight, None
