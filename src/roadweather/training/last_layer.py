"""The change to a last layer that fits some photos, and moves the answers on others least."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from roadweather.data.batches import Labels
from roadweather.nets.heads import calibrated_logits
from roadweather.schema.heads import Choice, Head, Quantity
from roadweather.training.losses import Criterion, total_loss

_KEEPING = 10.0  # what a drift of 1 costs, against the summed loss of the photos
_RIDGE = 0.03  # the same for a new head, which has nothing to keep
_QUANTITY_UNIT = 0.25  # this share of a quantity's spread counts as much as one logit
_ITERATIONS = 60


@dataclass
class Seen:
    """What a frozen network makes of some images."""

    features: Tensor
    """The last layer's input (n, blocks, width)."""
    logits: Tensor
    """One head's, before any change."""
    targets: Tensor
    exact: Tensor

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(*(each[rows] for each in vars(self).values()))


def change_for(
    head: Head,
    seen: Seen,
    photos: float,
    memory: Tensor | None,
    max_drift: float,
    criterion: Criterion,
    balance: bool,
) -> Tensor:
    """What to add to the head's rows of weights. A head without `memory` is new.

    The drift is the root mean square of the change in calibrated logits over the remembered photos.
    `photos` is how many the images show: further views of a photo are no further evidence.
    """
    change = torch.zeros(head.width, seen.features.shape[-1])
    unit = head.temperature if isinstance(head, Choice) else _QUANTITY_UNIT
    if memory is None:  # a plain ridge, in which what all photos share serves as the bias
        variances, mean = torch.var_mean(seen.features.flatten(0, 1), dim=0, correction=0)
        whiten = _whitening(mean[None], variances.sum().sqrt())
    else:  # no direction that was left out is stronger than the weakest that was kept
        whiten = _whitening(memory, memory.norm(dim=1).min())
    width = head.width if isinstance(head, Choice) else 1  # a quantity keeps its expected error
    free = torch.zeros(width, len(whiten), requires_grad=True)
    mean_loss = _mean_loss(head, seen, criterion, balance)

    def bounded() -> Tensor:
        if memory is None:
            return free
        return free * (1 + free.square().sum() / max_drift**2).rsqrt()

    def closure() -> Tensor:
        optimizer.zero_grad()
        step, cost = bounded(), _RIDGE if memory is None else _KEEPING
        loss = mean_loss(unit * step @ whiten) + cost / 2 / photos * step.square().sum()
        loss.backward()
        return loss

    optimizer = torch.optim.LBFGS([free], max_iter=_ITERATIONS, line_search_fn="strong_wolfe")
    optimizer.step(closure)
    change[:width] = unit * bounded().detach() @ whiten
    return change


def _mean_loss(
    head: Head, seen: Seen, criterion: Criterion, balance: bool
) -> Callable[[Tensor], Tensor]:
    """As a function of the change. The head's calibration stays, so the loss goes through it."""
    if not head.grid:
        seen = replace(seen, features=seen.features.mean(dim=1, keepdim=True))
    parts = [seen]
    if isinstance(head, Quantity):
        head = replace(head, adaptive=False)
        parts = [replace(seen, logits=seen.logits[..., :1])]
    elif balance:
        classes = seen.targets[:, 0].argmax(-1)
        parts = [seen[classes == each] for each in classes.unique()]

    def loss_of(part: Seen, change: Tensor) -> Tensor:
        logits = part.logits + part.features @ change.T
        labels = Labels([part.targets], exact=part.exact)
        if isinstance(head, Quantity):
            return total_loss([head], [logits], labels, criterion) / _QUANTITY_UNIT
        return total_loss([head], [calibrated_logits(head, logits)], labels, criterion)

    return lambda change: torch.stack([loss_of(part, change) for part in parts]).mean()


def _whitening(directions: Tensor, rest: Tensor) -> Tensor:
    """The inverse root of second moments, with `rest` as the length of every other direction."""
    lengths = directions.norm(dim=1, keepdim=True)
    rest = rest.clamp(min=1e-3 * float(lengths.max()) or 1)
    units = functional.normalize(directions)
    scales = 1 / lengths.clamp(min=rest) - 1 / rest
    return torch.eye(units.shape[1]) / rest + units.T @ (scales * units)
