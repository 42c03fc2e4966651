"""The loss of all heads, on the labels that are known."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadweather.data.batches import Labels
from roadweather.nets.heads import expected_error, standardised
from roadweather.schema.heads import Head, Quantity, majority

type Criterion = Callable[[Tensor, Tensor], Tensor]
"""Logits (n, classes) and class indices (n,), or probabilities for soft labels, to a mean."""


class FocalLoss(nn.Module):
    """Cross-entropy that gives easy examples less say (Lin et al. 2017)."""

    def __init__(self, gamma: float = 2.0, label_smoothing: float = 0.0) -> None:
        super().__init__()
        self.gamma, self.label_smoothing = gamma, label_smoothing

    def forward(self, logits: Tensor, target: Tensor) -> Tensor:
        losses = functional.cross_entropy(
            logits, target, reduction="none", label_smoothing=self.label_smoothing
        )
        return (losses * (1 - (-losses).exp()).clamp(min=1e-6) ** self.gamma).mean()


def total_loss(
    heads: Sequence[Head], logits: Sequence[Tensor], labels: Labels, criterion: Criterion
) -> Tensor:
    """The sum over the heads of each one's mean loss."""
    terms = []
    for head, answers, target in zip(heads, logits, labels.targets, strict=True):
        known = ~target[:, 0, 0].isnan()
        loose = known & ~labels.exact & (answers.shape[1] > 1)
        terms.append(0 * answers.sum())  # keeps a head without labels in the graph, as DDP needs
        for rows, is_loose in ((known & ~loose, False), (loose, True)):
            if rows.any():
                loss = _mean_loss(head, answers[rows], target[rows], is_loose, criterion)
                terms.append(loss * rows.sum() / known.sum())
    return torch.stack(terms).sum()


def _mean_loss(
    head: Head, logits: Tensor, target: Tensor, is_loose: bool, criterion: Criterion
) -> Tensor:
    if isinstance(head, Quantity):
        wanted, scale = standardised(head, target[..., :1]), expected_error(head, logits)
        errors = functional.smooth_l1_loss(logits[..., :1], wanted, beta=0.2, reduction="none")
        # Laplace's likelihood. Times the scale, so that easy frames do not take over the gradient.
        return (scale.detach() * (errors / scale + scale.log())).mean()
    if is_loose:  # a frame's class need not show in every block: only the surest half must say so
        sureness = (logits.detach().log_softmax(-1) * target).sum(-1, keepdim=True)
        surest = sureness.topk(majority(logits.shape[1]), dim=1).indices
        logits, target = (values.take_along_dim(surest, 1) for values in (logits, target))
    logits, target = logits.flatten(0, 1), target.flatten(0, 1)
    return criterion(logits, target.argmax(1) if target.amax(1).min() == 1 else target)


def accuracy(logits: Tensor, target: Tensor) -> Tensor:
    known = ~target[..., 0].isnan()
    return ((logits.argmax(-1) == target.argmax(-1)) & known).sum() / known.sum().clamp(min=1)
