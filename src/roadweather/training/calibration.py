"""Fitting each head's confidence, threshold and interval on validation data."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from torch import Tensor

from roadweather.nets.heads import calibrated, expected_error, standardised
from roadweather.schema.heads import INTERVAL, Choice, Head, Quantity
from roadweather.training.scoring import Scored

_MAX_BAR = 0.9  # on easy validation data, the least confident answers are still good ones


def calibrate(
    heads: Sequence[Head],
    scored: Scored,
    fit_threshold: bool = False,
    answered: float = 0.93,
    balanced: Collection[str] = (),
) -> list[Head]:
    """`answered` is the share that is not `uncertain`.

    In the heads that `balanced` names, each class has the same say, however rare it is.
    """
    fitted: list[Head] = []
    for head, logits, truth in zip(heads, scored.logits, scored.labels.truth.T, strict=True):
        known = ~truth.isnan()
        logits, truth = logits[known].double(), truth[known]
        if not known.any():
            fitted.append(head)
        elif isinstance(head, Quantity):
            fitted.append(_with_interval(head, logits, truth))
        else:
            classes, is_even = truth.long().numpy(), head.name in balanced
            fitted.append(_with_confidence(head, logits, classes, fit_threshold, answered, is_even))
    return fitted


def _with_confidence(
    head: Choice,
    logits: Tensor,
    truth: np.ndarray,
    fit_threshold: bool,
    answered: float,
    is_balanced: bool,
) -> Choice:
    count, by_class = len(truth), np.bincount(truth, minlength=head.width)
    # Platt's soft targets keep a small set without mistakes from making the model certain.
    target = (np.eye(head.width)[truth] * count + 1 / head.width) / (count + 1)
    weights = 1 / by_class[truth] if is_balanced else None

    def candidate(scale: float, *offsets: float) -> Choice:
        moved = [0.0, *map(float, offsets)] if offsets else []
        return replace(head, temperature=math.exp(scale), offsets=moved)

    def verdicts(*parameters: float) -> np.ndarray:
        return head.vote(calibrated(candidate(*parameters), logits).numpy())

    def loss(*parameters: float) -> float:
        losses = -(target * np.log(verdicts(*parameters) + 1e-12)).sum(axis=1)
        return float(np.average(losses, weights=weights))

    # A class that validation lacks would be pushed out of reach.
    if fit_threshold and (head.width == 2 or by_class.all()):
        free = head.width - 1
        bounds = [(-3, 3), *[(-30, 30)] * free]
        best = minimize(lambda each: loss(*each), [0.5, *[0] * free], bounds=bounds).x
    else:  # it runs after every epoch, and `minimize` would wake BLAS threads that slow torch
        best = [minimize_scalar(loss, bounds=(-3, 3)).x]
    bar = np.quantile(verdicts(*best).max(axis=1), 1 - answered) if answered < 1 else 0
    return replace(candidate(*best), min_confidence=float(min(bar, _MAX_BAR)))


def _with_interval(head: Quantity, logits: Tensor, truth: Tensor) -> Quantity:
    """Split conformal prediction: the margin is a quantile of the errors."""
    centre, scale = (
        head.vote(each.numpy())[:, 0] for each in (logits, expected_error(head, logits))
    )
    errors = np.sort(abs(centre - standardised(head, truth).numpy()) / scale)
    rank = min(len(errors), math.ceil(INTERVAL * (len(errors) + 1)))
    return replace(head, margin=float(errors[rank - 1]))
