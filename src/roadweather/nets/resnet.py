"""ResNet15 and its ablations: Xia et al. 2020, doi:10.1155/2020/6972826, network structure."""

import math
from typing import Annotated, Literal

from pydantic import Field, validate_call
from torch import Tensor, nn

from roadweather.nets.network import Dropout, Network
from roadweather.nets.stem import Stem

_STEM_WIDTH = 64


def _conv_norm(channels_in: int, channels_out: int, kernel: int) -> nn.Sequential:
    convolution = nn.Conv2d(channels_in, channels_out, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(channels_out))


class Bottleneck(nn.Module):
    """1x1, 3x3 and 1x1 convolutions beside a 1x1 projection."""

    def __init__(self, channels_in: int, width: int, stride: int, shortcut: bool) -> None:
        super().__init__()
        # Both branches start with a strided 1x1 convolution, so they share one subsampling.
        self.subsample = nn.MaxPool2d(1, stride) if stride > 1 else nn.Identity()
        self.body = nn.Sequential(
            _conv_norm(channels_in, width, 1),
            nn.ReLU(inplace=True),
            _conv_norm(width, width, 3),
            nn.ReLU(inplace=True),
            _conv_norm(width, 2 * width, 1),
        )
        self.shortcut = _conv_norm(channels_in, 2 * width, 1) if shortcut else None

    def forward(self, features: Tensor) -> Tensor:
        features = self.subsample(features)
        result = self.body(features)
        if self.shortcut is not None:
            result += self.shortcut(features)
        return result.relu_()


class ResNet(Network):
    """`blocks` of 2, 3, 4 and 5 give ResNet9, 12, 15 and 18; CNN15 has no shortcuts."""

    @validate_call
    def __init__(
        self,
        *,
        classes: int,
        size: int,
        blocks: Annotated[int, Field(ge=1, le=6)] = 4,
        shortcuts: bool = True,
        pool: Literal["max", "avg"] = "max",
        head: Literal["fc", "max", "avg"] = "fc",
        dropout: Dropout = 0.2,
    ) -> None:
        super().__init__()
        self.stem = Stem(_STEM_WIDTH, pool)
        self.blocks = nn.Sequential()
        channels = _STEM_WIDTH
        for index in range(blocks):
            width = 32 * 2**index
            # The first block's stride is part of the stem's pool.
            self.blocks.append(Bottleneck(channels, width, 2 if index else 1, shortcuts))
            channels = 2 * width

        side = math.ceil(size / 2 ** (blocks + 2))
        if head == "fc":
            summary = [nn.Flatten(), nn.Linear(channels * side**2, 512), nn.ReLU(inplace=True)]
            channels = 512
        else:
            summary = [nn.MaxPool2d(side) if head == "max" else nn.AvgPool2d(side), nn.Flatten()]
        self.head = nn.Sequential(*summary, nn.Dropout(dropout), nn.Linear(channels, classes))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.blocks(self.stem(images)))

    def stages(self) -> list[nn.Module]:
        return [self.stem, *self.blocks]
