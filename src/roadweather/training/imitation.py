"""The loss that draws a network's features toward its teacher's."""

from torch import Tensor, nn
from torch.nn import functional


class Imitation(nn.Module):
    """Predicts the teacher's features from the input of `last_layer`. It is not exported.

    A label says two bits about a photo. The features say what is in it, which keeps a small
    network from learning a few thousand photos by heart.
    """

    def __init__(self, last_layer: nn.Linear, width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(last_layer.in_features, width)
        last_layer.register_forward_pre_hook(self._keep)

    def _keep(self, layer: nn.Module, inputs: tuple[Tensor]) -> None:
        (self._seen,) = inputs

    def forward(self, wanted: Tensor) -> Tensor:
        """The mean cosine distance to `wanted` (n, width), after the network has seen the batch."""
        per_frame = self._seen.view(len(wanted), -1, self.projection.in_features).mean(dim=1)
        predicted = functional.normalize(self.projection(per_frame).float())
        return (wanted.norm(dim=1) - (predicted * wanted).sum(dim=1)).mean()
