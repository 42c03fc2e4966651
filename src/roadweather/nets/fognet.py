"""The shallow fog network of doi:10.1007/s11042-021-11540-5, network structure."""

from pydantic import validate_call
from torch import Tensor, nn

from roadweather.nets.network import Dropout, Network
from roadweather.nets.spectral import SpectralConv2d


def _stage(*layers: nn.Module) -> nn.Sequential:
    # Pooling before the ReLU gives the same values for a quarter of the work.
    return nn.Sequential(*layers, nn.MaxPool2d(2), nn.ReLU(inplace=True))


class FogNet(Network):
    """`deep` adds two 3x3 convolutions before the last pool."""

    @validate_call
    def __init__(
        self, *, classes: int, size: int, deep: bool = False, dropout: Dropout = 0.5
    ) -> None:
        super().__init__()
        last: list[nn.Module] = [nn.Conv2d(256, 384, 3, padding=1)]
        for _ in range(2 if deep else 0):
            last += [nn.ReLU(inplace=True), nn.Conv2d(384, 384, 3, padding=1)]
        self.features = nn.Sequential(
            _stage(nn.Conv2d(3, 96, 7, padding=3)),
            _stage(SpectralConv2d(96, 256, 5)),
            _stage(*last),
        )
        self.head = nn.Sequential(nn.Flatten())
        for inputs in (384 * (size // 8) ** 2, 512):
            self.head.extend([nn.Linear(inputs, 512), nn.ReLU(inplace=True), nn.Dropout(dropout)])
        self.head.append(nn.Linear(512, classes))

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.features(images))

    def stages(self) -> list[nn.Module]:
        return list(self.features)
