"""The model's own resize, from the frame to the size that its blocks need."""

import torch
from torch import Tensor

from roadweather.nets.constants import constants

_RUN = 16  # pixels


def resize(frames: Tensor, before: int, after: int) -> Tensor:
    """Frames (n, before, before, 3) to a float copy (n, after, after, 3), bilinear.

    Written as gathers: on three channels, OpenVINO's resize takes longer than all of ResNet15's
    residual blocks. Where short runs of a row all shrink alike, a small matrix is faster still.
    """
    if before == after:
        return frames.to(torch.float32, copy=True)
    near, far, weight, *across = _steps(frames.device, before, after)
    rows = _blend(frames.reshape(-1, before, before * 3), 1, near, far, weight)
    if len(across) == 1:
        return (rows.reshape(-1, _RUN * 3) @ across[0]).float().view(-1, after, after, 3)
    return _blend(rows, 2, *across).view(-1, after, after, 3)


@constants
def _steps(before: int, after: int) -> list[Tensor]:
    """The two neighbours and weight of each row; then a matrix, or the same, for along a row."""
    source = ((torch.arange(after) + 0.5) * before / after - 0.5).clamp(min=0)
    near = source.long()
    far, weight = (near + 1).clamp(max=before - 1), source - near
    if after < before and before % _RUN == 0 and after * _RUN % before == 0:
        shares = _blend(torch.eye(before), 1, near, far, weight)
        across = [torch.kron(shares[:_RUN, : after * _RUN // before].contiguous(), torch.eye(3))]
    else:
        across = [(3 * pixel[:, None] + torch.arange(3)).flatten() for pixel in (near, far)]
        across.append(weight.repeat_interleave(3))
    return [near, far, weight[:, None], *across]


def _blend(values: Tensor, axis: int, near: Tensor, far: Tensor, weight: Tensor) -> Tensor:
    first, second = (values.index_select(axis, at).float() for at in (near, far))
    return first + (second - first) * weight
