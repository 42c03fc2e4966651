"""Fitting each head's confidence, threshold and interval on validation data."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from torch import Tensor

from roadweather.nets.heads import calibrated, expected_error, standardised
from roadweather.schema.heads import INTERVAL, Choice, Head, Quantity
from roadweather.training.scoring import Scored

_MAX_BAR = 0.9  # on easy validation data, the least confident answers are still good ones


def calibrate(
    heads: Sequence[Head], scored: Scored, fit_threshold: bool = False, answered: float = 0.93
) -> list[Head]:
    """`answered` is the share that is not `uncertain`. A threshold is one between two classes."""
    fitted: list[Head] = []
    for head, logits, truth in zip(heads, scored.logits, scored.labels.truth.T, strict=True):
        known = ~truth.isnan()
        logits, truth = logits[known].double(), truth[known]
        if not known.any():
            fitted.append(head)
        elif isinstance(head, Quantity):
            fitted.append(_with_interval(head, logits, truth))
        else:
            moves = fit_threshold and head.width == 2
            fitted.append(_with_confidence(head, logits, truth.long().numpy(), moves, answered))
    return fitted


def _with_confidence(
    head: Choice, logits: Tensor, truth: np.ndarray, fit_threshold: bool, answered: float
) -> Choice:
    count = len(truth)
    # Platt's soft targets keep a small set without mistakes from making the model certain.
    target = (np.eye(head.width)[truth] * count + 1 / head.width) / (count + 1)

    def candidate(parameters: Sequence[float]) -> Choice:
        return replace(head, temperature=math.exp(parameters[0]), bias=float(parameters[1]))

    def verdicts(parameters: Sequence[float]) -> np.ndarray:
        return head.vote(calibrated(candidate(parameters), logits).numpy())

    def loss(parameters: Sequence[float]) -> float:
        return float(-(target * np.log(verdicts(parameters) + 1e-12)).sum() / count)

    if fit_threshold:
        best = minimize(loss, [0.5, 0], bounds=[(-3, 3), (-30, 30)]).x
    else:  # it runs after every epoch, and `minimize` would wake BLAS threads that slow torch
        best = [minimize_scalar(lambda scale: loss([scale, 0]), bounds=(-3, 3)).x, 0]
    bar = np.quantile(verdicts(best).max(axis=1), 1 - answered) if answered < 1 else 0
    return replace(candidate(best), min_confidence=float(min(bar, _MAX_BAR)))


def _with_interval(head: Quantity, logits: Tensor, truth: Tensor) -> Quantity:
    """Split conformal prediction: the margin is a quantile of the errors."""
    centre, scale = (
        head.vote(each.numpy())[:, 0] for each in (logits, expected_error(head, logits))
    )
    errors = np.sort(abs(centre - standardised(head, truth).numpy()) / scale)
    rank = min(len(errors), math.ceil(INTERVAL * (len(errors) + 1)))
    return replace(head, margin=float(errors[rank - 1]))
