"""The ResNet stem (Xia et al. 2020, the layers before the first residual block).

The block after the stem reads only every second row and column, so the 3x3 pool runs with
stride 4 and that block with stride 1. The result is the paper's.
"""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional, grad

_POOL = ([3, 3], [4, 4], [1, 1])  # kernel, stride, padding
_CHUNK = 4  # images whose features fit in the CPU's cache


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
        weight = self.conv.weight * sign.view(-1, 1, 1, 1)
        if torch.is_autocast_enabled("cpu"):
            dtype = torch.get_autocast_dtype("cpu")
            images, weight = images.to(dtype), weight.to(dtype)
        if self.training:
            pooled, mean, variance = _PoolWithMoments.apply(images, weight)
            count = _positions(images)
            with torch.no_grad():
                assert norm.num_batches_tracked is not None
                norm.num_batches_tracked += 1
                # Without a momentum, as weight averaging sets it, all batches count alike.
                momentum = norm.momentum or 1 / int(norm.num_batches_tracked)
                norm.running_mean.lerp_(mean * sign, momentum)
                norm.running_var.lerp_(variance * count / (count - 1), momentum)
        else:
            parts = (_convolve(part, weight) for part in images.split(_CHUNK))
            pooled = torch.cat([functional.max_pool2d(part, *_POOL) for part in parts])
            mean, variance = norm.running_mean * sign, norm.running_var
        scale = norm.weight * sign * (variance + norm.eps).rsqrt()
        shift = norm.bias - mean * scale
        normalised = torch.addcmul(shift.view(-1, 1, 1), pooled, scale.view(-1, 1, 1))
        return normalised.to(pooled.dtype).relu_()


class _PoolWithMoments(torch.autograd.Function):
    """The pooled convolution, and each channel's mean and variance before pooling."""

    @staticmethod
    def forward(ctx: Any, images: Tensor, weight: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        # Running statistics in fp32 make the kernel answer in fp32 for bf16 input.
        unused = torch.zeros(len(weight), dtype=torch.promote_types(weight.dtype, torch.float32))
        ctx.chunks, pooled, moments = [], [], []
        for part in images.split(_CHUNK):
            features = _convolve(part, weight)
            mean, variance = torch.batch_norm_update_stats(features, unused, unused, 0.0)
            moments.append(torch.stack([mean, variance + mean**2]) * len(part) / len(images))
            maxima, winners = functional.max_pool2d_with_indices(features, *_POOL)
            pooled.append(maxima)
            ctx.chunks.append((features, winners))
        mean, square = torch.stack(moments).sum(dim=0)
        ctx.save_for_backward(images, weight, mean)
        return torch.cat(pooled), mean, (square - mean**2).clamp_(min=0)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        of_pooled, of_mean, of_variance = gradients
        images, weight, mean = ctx.saved_tensors
        slope, level = 2 * of_variance / _positions(images), of_mean / _positions(images)
        bits = {2: torch.int16, 4: torch.int32, 8: torch.int64}[weight.element_size()]
        of_weight = torch.zeros_like(weight, dtype=mean.dtype)
        for part, of_maxima in zip(images.split(_CHUNK), of_pooled.split(_CHUNK), strict=True):
            features, winners = ctx.chunks.pop(0)
            # Batch norm's kernel does a per-channel `a * x + b` in one pass, with a and b in fp32.
            of_features = functional.batch_norm(
                features, mean, torch.ones_like(mean), slope, level, eps=1e-12
            )
            whole, at, added = (maps.flatten(2).mT for maps in (of_features, winners, of_maxima))
            # Windows do not overlap. As integers, because scattering bf16 copies `whole` to fp32.
            whole.view(bits).scatter_(1, at, (whole.gather(1, at) + added).view(bits))
            of_weight += grad.conv2d_weight(part, weight.shape, of_features, stride=2, padding=3)
        return None, of_weight


def _convolve(images: Tensor, weight: Tensor) -> Tensor:
    return functional.conv2d(images, weight, stride=2, padding=3)


def _positions(images: Tensor) -> int:
    count, _, height, width = images.shape
    return count * ((height + 1) // 2) * ((width + 1) // 2)
