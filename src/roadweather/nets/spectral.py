"""A convolution that needs a third of the multiply-adds, for FogNet's 5x5 layer on a CPU."""

import math
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional


@cache
def _row_transforms(width: int, kernel: int) -> tuple[Tensor, Tensor, Tensor]:
    """Real matrices with `back @ ((signal @ row) * (taps @ filter))` = the same-padded correlation.

    They hold a discrete Fourier transform in which each complex product takes three real ones.
    Shapes: (products, width), (products, kernel), (width, products).
    """
    period = width + kernel // 2  # one margin of zeros serves both ends of a circular row
    signal, taps, back = [], [], []
    with torch.inference_mode(False):  # cached tensors are later saved for the backward pass
        for frequency in range(period // 2 + 1):
            step = 2 * math.pi * frequency / period
            at, offset = torch.arange(width) * step, (torch.arange(kernel) - kernel // 2) * step
            a, b, c, d = at.cos(), -at.sin(), offset.cos(), offset.sin()
            if 2 * frequency % period == 0:  # purely real
                signal += [a]
                taps += [c]
                back += [a / period]
            else:
                signal += [a + b, a, b]
                taps += [c, d - c, c + d]
                back += [(a + b) * 2 / period, b * 2 / period, -a * 2 / period]
        return torch.stack(signal), torch.stack(taps), torch.stack(back, dim=1)


class SpectralConv2d(nn.Conv2d):
    """`nn.Conv2d` with stride 1 and same padding, computed along rows in the Fourier domain.

    Weights and results are those of the plain layer, which CUDA and the exporter still use.
    """

    def __init__(self, channels_in: int, channels_out: int, kernel: int) -> None:
        super().__init__(channels_in, channels_out, kernel, padding=kernel // 2)

    def forward(self, input: Tensor) -> Tensor:
        if not input.is_cpu or torch.onnx.is_in_onnx_export():
            return super().forward(input)
        count, channels, height, width = input.shape
        kernel = self.kernel_size[0]
        signal, taps, back = _row_transforms(width, kernel)
        products = len(signal)

        rows = input.permute(0, 2, 3, 1).reshape(count * height, width, channels)
        # The batch becomes an image axis: oneDNN's weight gradient is twice as fast that way.
        spectrum = _mix_columns(signal, rows).view(1, count, height, -1).permute(0, 3, 1, 2)
        filters = taps @ self.weight.permute(3, 0, 2, 1).reshape(kernel, -1)
        filters = filters.view(-1, 1, kernel, channels).permute(0, 3, 1, 2)
        # A constant has only frequency 0, which is the first product.
        assert self.bias is not None
        bias = functional.pad(self.bias * (width + kernel // 2), (0, len(filters) - len(self.bias)))
        mixed = functional.conv2d(
            spectrum, filters, bias, padding=(0, kernel // 2), groups=products
        )
        mixed = mixed.permute(0, 2, 3, 1).reshape(count * height, products, -1)
        return _mix_columns(back, mixed).view(count, height, width, -1).permute(0, 3, 1, 2)


def _mix_columns(matrix: Tensor, rows: Tensor) -> Tensor:
    return torch.bmm(matrix.to(rows.dtype).expand(len(rows), -1, -1), rows)
