"""The torch side of heads: an answer for each block, and calibrated outputs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadweather.nets.constants import constants
from roadweather.nets.features import last_map, watching
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head, Quantity


class Cells(nn.Module):
    """Lets any convolutional network answer for all blocks in one pass.

    A block's logits are the frame's, corrected by what the last feature map holds at that place.
    """

    def __init__(self, network: nn.Module, card: Card) -> None:
        super().__init__()
        if (found := last_map(network, card.input_size, card.grid)) is None:
            raise InputError(
                f"to answer for all blocks at once, the network needs a feature map of "
                f"{card.grid} x {card.grid} or more"
            )
        self.stage, width, self.side = found
        self.grid = card.grid
        self.correction = nn.Conv1d(width, len(card.labels), 1)  # it keeps its name in ONNX

    def forward(self, network: nn.Module, images: Tensor) -> Tensor:
        """Logits (n, blocks, outputs)."""
        stage = network.get_submodule(self.stage)
        with watching([stage]) as maps:
            logits = network(images)
        (pool,) = _pooling(images.device, self.side, self.grid)
        return logits[:, None] + self.correction(maps[stage].flatten(2) @ pool).transpose(1, 2)


@constants
def _pooling(side: int, grid: int) -> list[Tensor]:
    """As a matrix, since ONNX has adaptive pooling only for sides that divide."""
    shares = functional.adaptive_avg_pool1d(torch.eye(side), grid).contiguous()
    return [torch.kron(shares, shares)]


def calibrated(head: Head, logits: Tensor) -> Tensor:
    """(..., width) to a choice's probabilities, or to a quantity's value, low and high."""
    if isinstance(head, Quantity):
        centre, margin = logits[..., :1], head.margin * expected_error(head, logits)
        scaled = torch.cat([centre, centre - margin, centre + margin], dim=-1)
        values = scaled * head.spread + head.centre
        return values.exp() if head.log else values if head.signed else values.relu()
    return calibrated_logits(head, logits).softmax(dim=-1)


def calibrated_logits(head: Choice, logits: Tensor) -> Tensor:
    if head.offsets:
        logits = logits + torch.tensor(head.offsets, dtype=logits.dtype, device=logits.device)
    return logits / head.temperature


def expected_error(head: Quantity, logits: Tensor) -> Tensor:
    """(..., 1), in spreads. It is 1 for a head whose interval has a fixed width."""
    return logits[..., 1:].clamp(-4, 2).exp() if head.adaptive else torch.ones_like(logits)


def standardised(head: Quantity, values: Tensor) -> Tensor:
    """Values on the scale of the network's output."""
    if head.log:  # a stray zero has no logarithm
        values = values.log().clamp(min=head.centre - 5 * head.spread)
    return (values - head.centre) / head.spread
