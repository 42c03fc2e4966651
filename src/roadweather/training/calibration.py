"""Fitting confidence, the fog threshold and the bar for `uncertain` on validation data."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from roadweather.core.blocks import FOGGY, vote

_MAX_BAR = 0.9  # on easy validation data, the least confident answers are still good ones


def calibrated(logits: np.ndarray, temperature: float, fog_bias: float) -> np.ndarray:
    """What `BlockClassifier.forward` makes of logits (n, blocks, classes)."""
    shifted = logits.astype(np.float64) + fog_bias * (np.arange(logits.shape[-1]) == FOGGY)
    return softmax(shifted / temperature, axis=-1)


def calibrate(
    logits: np.ndarray, labels: np.ndarray, quorum: int, fit_threshold: bool, answered: float
) -> dict[str, float]:
    """The card's `temperature`, `fog_bias` and `min_confidence`."""
    count, _, classes = logits.shape
    # Platt's soft targets keep a small set without mistakes from making the model certain.
    target = (np.eye(classes)[labels] * count + 1 / classes) / (count + 1)

    def verdicts(parameters: np.ndarray) -> np.ndarray:
        return vote(calibrated(logits, np.exp(parameters[0]), parameters[1]), quorum)

    def loss(parameters: np.ndarray) -> float:
        return float(-(target * np.log(verdicts(parameters) + 1e-12)).sum() / count)

    reach = 30 if fit_threshold else 0
    best = minimize(loss, [0.5, 0], bounds=[(-3, 3), (-reach, reach)]).x
    bar = np.quantile(verdicts(best).max(axis=1), 1 - answered) if answered < 1 else 0
    return {
        "temperature": float(np.exp(best[0])),
        "fog_bias": float(best[1]),
        "min_confidence": float(min(bar, _MAX_BAR)),
    }
