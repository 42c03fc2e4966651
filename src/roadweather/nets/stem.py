"""The ResNet stem (Xia et al. 2020, the layers before the first residual block).

The block after the stem reads only every second row and column, so the 3x3 pool runs with
stride 4 and that block with stride 1. The result is the paper's.
"""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

_POOL = ([3, 3], [4, 4], [1, 1])  # kernel, stride, padding


class Stem(nn.Module):
    def __init__(self, width: int, pool: Literal["max", "avg"]) -> None:
        super().__init__()
        self.pool = pool
        self.conv = nn.Conv2d(3, width, 7, stride=2, padding=3, bias=False)
        self.norm = nn.BatchNorm2d(width)

    def forward(self, images: Tensor) -> Tensor:
        if self.pool == "max" and images.is_cpu and not torch.onnx.is_in_onnx_export():
            return self._pool_first(images)
        pool = functional.max_pool2d if self.pool == "max" else functional.avg_pool2d
        return pool(self.norm(self.conv(images)).relu_(), *_POOL)

    def _pool_first(self, images: Tensor) -> Tensor:
        """The same values, with batch norm and ReLU on a sixteenth of the pixels.

        A maximum commutes with any rising function. Batch norm is one once the sign of its
        scale has moved into the convolution.
        """
        norm = self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        sign = torch.where(norm.weight < 0, -1.0, 1.0)
        features = functional.conv2d(images, self.conv.weight * sign.view(-1, 1, 1, 1), None, 2, 3)
        if self.training:
            pooled, mean, variance = _PoolWithMoments.apply(features)
            count = features.numel() // features.shape[1]
            with torch.no_grad():
                assert norm.momentum is not None
                norm.running_mean.lerp_(mean * sign, norm.momentum)
                norm.running_var.lerp_(variance * count / (count - 1), norm.momentum)
        else:
            pooled = functional.max_pool2d(features, *_POOL)
            mean, variance = norm.running_mean * sign, norm.running_var
        scale = norm.weight * sign * (variance + norm.eps).rsqrt()
        shift = norm.bias - mean * scale
        normalised = torch.addcmul(shift.view(-1, 1, 1), pooled, scale.view(-1, 1, 1))
        return normalised.to(pooled.dtype).relu_()


class _PoolWithMoments(torch.autograd.Function):
    """The pooled features, and each channel's mean and variance before pooling."""

    @staticmethod
    def forward(ctx: Any, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Running statistics in fp32 make the kernel answer in fp32 for bf16 input.
        unused = torch.zeros(features.shape[1])
        mean, variance = torch.batch_norm_update_stats(features, unused, unused.clone(), 0.0)
        pooled, winners = functional.max_pool2d_with_indices(features, *_POOL)
        ctx.save_for_backward(features, winners, mean)
        return pooled, mean, variance

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        of_pooled, of_mean, of_variance = gradients
        features, winners, mean = ctx.saved_tensors
        count = features.numel() // features.shape[1]
        # Batch norm's kernel does this per-channel `a * x + b` in one pass, with a and b in fp32.
        gradient = functional.batch_norm(
            features, mean, torch.ones_like(mean), 2 * of_variance / count, of_mean / count, eps=1e-12
        )
        bits = {2: torch.int16, 4: torch.int32, 8: torch.int64}[gradient.element_size()]
        # Windows do not overlap. A few images at a time stay in the cache.
        for whole, at, part in zip(
            *(_by_pixel(tensor).split(4) for tensor in (gradient, winners, of_pooled)), strict=True
        ):
            # Written as integers, because scattering bf16 first copies all of `whole` to fp32.
            whole.view(bits).scatter_(1, at, (whole.gather(1, at) + part).view(bits))
        return gradient


def _by_pixel(maps: Tensor) -> Tensor:
    return maps.flatten(2).transpose(1, 2)
