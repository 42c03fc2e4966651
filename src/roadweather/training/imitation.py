"""The loss that draws a network's last feature map toward its teacher's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadweather.core.errors import InputError
from roadweather.nets.classifier import BlockClassifier


class Imitation(nn.Module):
    """Predicts the teacher's features, place by place. It is not exported.

    A label says two bits about a photo. The features say what is where in it, which keeps a small
    network from learning a few thousand photos by heart. The teacher sees each photo only once:
    its map is warped as the photo was.
    """

    def __init__(self, classifier: BlockClassifier, maps: Tensor) -> None:
        """`maps` is (photos, width, side, side), and stays on the CPU."""
        super().__init__()
        self.maps, self.seen = maps, torch.zeros(0)
        for stage in classifier.network.stages()[-1:]:
            stage.register_forward_hook(self._keep)
        classifier.check_size()  # shows the hook a map
        if self.seen.ndim != 4:
            raise InputError("teacher.features needs a ResNet or a convolutional model=timm")
        self.projection = nn.Conv2d(self.seen.shape[1], maps.shape[1], 1)

    def _keep(self, stage: nn.Module, inputs: object, output: Tensor) -> None:
        self.seen = output

    def forward(self, rows: Tensor, to_frame: Tensor) -> Tensor:
        """The mean cosine distance on the batch that the network has just seen."""
        predicted = self.projection(self.seen).float()
        with torch.autocast(predicted.device.type, enabled=False):
            places = functional.affine_grid(to_frame, list(predicted.shape), align_corners=False)
            wanted = functional.grid_sample(
                self.maps[rows.cpu()].to(places), places, padding_mode="border", align_corners=False
            )
            distances = 1 - functional.cosine_similarity(predicted, wanted)
        return (distances.mean(dim=(1, 2)) * (rows >= 0)).mean()
