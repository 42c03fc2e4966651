"""The model's own resize, from the frame to the size that its blocks need."""

import torch
from torch import Tensor, nn

_RUN = 16  # pixels


class Resize(nn.Module):
    """uint8 frames (n, before, before, 3) to float (n, after, after, 3), bilinear.

    Written as gathers: on three channels, OpenVINO's resize takes longer than all of ResNet15's
    residual blocks. Where short runs of a row all shrink alike, a small matrix is faster still.
    """

    near: Tensor
    far: Tensor
    weight: Tensor
    matrix: Tensor | None

    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.before, self.after = before, after
        source = ((torch.arange(after) + 0.5) * before / after - 0.5).clamp(min=0)
        near = source.long()
        steps = {"near": near, "far": (near + 1).clamp(max=before - 1), "weight": source - near}
        for name, values in steps.items():
            self.register_buffer(name, values, persistent=False)
        matrix = None
        if after < before and before % _RUN == 0 and after * _RUN % before == 0:
            shares = _blend(torch.eye(before), 1, self.near, self.far, self.weight)
            matrix = torch.kron(shares[:_RUN, : after * _RUN // before].contiguous(), torch.eye(3))
        self.register_buffer("matrix", matrix, persistent=False)

    def forward(self, frames: Tensor) -> Tensor:
        if self.before == self.after:
            return frames.to(torch.float32, copy=True)  # the model normalises in place
        rows = frames.reshape(-1, self.before, self.before * 3)
        rows = _blend(rows, 1, self.near, self.far, self.weight[:, None])
        if self.matrix is not None:
            runs = rows.reshape(-1, _RUN * 3) @ self.matrix
            return runs.float().view(-1, self.after, self.after, 3)
        channels = torch.arange(3, device=frames.device)
        near, far = ((3 * pixel[:, None] + channels).flatten() for pixel in (self.near, self.far))
        weight = self.weight[:, None].expand(-1, 3).flatten()
        return _blend(rows, 2, near, far, weight).view(-1, self.after, self.after, 3)


def _blend(values: Tensor, axis: int, near: Tensor, far: Tensor, weight: Tensor) -> Tensor:
    first, second = (values.index_select(axis, at).float() for at in (near, far))
    return first + (second - first) * weight
