"""The loss that draws a network's last feature map toward its teacher's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadweather.data.batches import Labels
from roadweather.nets.features import watching
from roadweather.nets.model import Model


class Imitation(nn.Module):
    """Predicts the teacher's features, place by place. It is not exported.

    A label says two bits about a photo. The features say what is where in it, which keeps a small
    network from learning a few thousand photos by heart. The teacher sees each photo only once:
    its map is warped as the photo was.
    """

    label_share = 1.0
    """The labels are softened beforehand."""

    def __init__(self, stage: str, width: int, maps: Tensor, weight: float) -> None:
        """`maps` is (photos, width, side, side), and stays on the CPU."""
        super().__init__()
        self.stage, self.maps, self.weight = stage, maps, weight
        self.projection = nn.Conv2d(width, maps.shape[1], 1)

    def forward(self, model: Model, crops: Tensor, labels: Labels) -> tuple[list[Tensor], Tensor]:
        """The model's logits, and the weighted mean cosine distance."""
        stage = model.network.get_submodule(self.stage)
        with watching([stage]) as seen:
            logits = model.crop_logits(crops)
        predicted = self.projection(seen[stage]).float()
        with torch.autocast(predicted.device.type, enabled=False):
            places = functional.affine_grid(labels.to_frame, list(predicted.shape), False)
            maps = self.maps[labels.taught.cpu()].to(places)
            wanted = functional.grid_sample(
                maps, places, padding_mode="border", align_corners=False
            )
            distances = 1 - functional.cosine_similarity(predicted, wanted)
        return logits, self.weight * (distances.mean(dim=(1, 2)) * (labels.taught >= 0)).mean()
