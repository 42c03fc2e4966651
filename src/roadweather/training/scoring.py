"""A model's answers on a set of frames, and their scores for each head."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from roadweather.data.batches import Labels
from roadweather.nets.heads import calibrated
from roadweather.schema.heads import Choice, Head
from roadweather.schema.scores import group_scores, score, score_quantity


@dataclass
class Scored:
    logits: list[Tensor]
    """For each head (n, blocks, width), before calibration."""
    labels: Labels
    seconds: float
    """Spent in the network."""

    @classmethod
    def timed(cls, answer: Callable[[], list[Tensor]], labels: Labels) -> Self:
        start = time.perf_counter()
        logits = [each.cpu() for each in answer()]
        targets = [each.cpu() for each in labels.targets]
        return cls(
            logits,
            Labels(targets, labels.truth.cpu(), labels.exact.cpu()),
            time.perf_counter() - start,
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        columns = zip(*((*p.logits, *p.labels.targets, *p.labels[1:3]) for p in parts), strict=True)
        *by_head, truth, exact = map(torch.cat, columns)
        count, seconds = len(by_head) // 2, sum(part.seconds for part in parts)
        return cls(by_head[:count], Labels(by_head[count:], truth, exact), seconds)

    def truth(self, at: int) -> np.ndarray:
        """The class index or value of each frame for one head, NaN where it is unknown."""
        return self.labels.truth[:, at].numpy()

    def outputs(self, at: int, head: Head) -> np.ndarray:
        """What the exported model gives for one head."""
        return calibrated(head, self.logits[at].double().nan_to_num(0, 0, 0)).numpy()


def flat_scores(
    scored: Scored, heads: Sequence[Head], groups: Sequence[str | None] = ()
) -> dict[str, Any]:
    """The first head's scores, and with several heads each one's under its name.

    `score` ranks checkpoints and runs. It is the mean of the heads' accuracy or skill.
    """
    flat: dict[str, Any] = {}
    ranks = []
    for at, head in enumerate(heads):
        known = ~np.isnan(scored.truth(at))
        if not known.any():
            continue
        truth, outputs = scored.truth(at)[known], scored.outputs(at, head)[known]
        if isinstance(head, Choice):
            named = [group for group, is_known in zip(groups, known, strict=False) if is_known]
            scores = _choice_scores(head, truth.astype(int), outputs, named)
            if head.grid:
                block_truth = scored.labels.targets[at].argmax(-1).numpy()[known]
                scores |= _block_scores(head, truth.astype(int), block_truth, outputs)
        else:
            scores = score_quantity(truth, head.vote(outputs), head.log)
        ranks.append(scores["accuracy" if isinstance(head, Choice) else "skill"])
        for prefix in [""] * (at == 0) + [f"{head.name}/"] * (len(heads) > 1):
            flat |= {f"{prefix}{key}": value for key, value in scores.items()}
    return flat | ({"score": mean(ranks)} if ranks else {})


def _choice_scores(
    head: Choice, truth: np.ndarray, outputs: np.ndarray, groups: Sequence[str | None]
) -> dict[str, Any]:
    """Precision and recall are means: over the sought classes, or else over those present."""
    verdicts = head.vote(outputs)
    result = score(truth, verdicts, head.classes)
    correct, answered = verdicts.argmax(1) == truth, verdicts.max(1) >= head.min_confidence
    flat = {key: result[key] for key in ("n", "accuracy", "calibration_error")}
    flat["answered"] = float(answered.mean())
    flat["accuracy_answered"] = float(correct[answered].mean()) if answered.any() else None
    counted = head.sought or [name for name in head.classes if result["per_class"][name]["n"]]
    for key in ("precision", "recall"):
        flat[key] = _mean_over(counted, result, key) or 0.0
        flat |= {f"{key}_{name}": scores[key] for name, scores in result["per_class"].items()}
    by_group = group_scores(groups, correct) if groups else {}
    return flat | {f"group/{name}": scores["accuracy"] for name, scores in by_group.items()}


def _block_scores(
    head: Choice, truth: np.ndarray, block_truth: np.ndarray, outputs: np.ndarray
) -> dict[str, Any]:
    result = score(block_truth.ravel(), outputs.reshape(-1, head.width), head.classes)
    flat = {"block_accuracy": result["accuracy"]}
    for key in ("precision", "recall", "f1"):
        flat[f"block_{key}"] = _mean_over(head.sought, result, key)
    for quorum in range(1, head.blocks + 1):
        result = score(truth, head.vote(outputs, quorum), head.classes)
        for key in ("precision", "recall"):
            flat[f"quorum_{quorum}/{key}"] = _mean_over(head.sought, result, key)
    return flat


def _mean_over(classes: Sequence[str], result: dict[str, Any], key: str) -> float | None:
    values = [result["per_class"][name][key] for name in classes]
    return None if set(values) == {None} else mean(value or 0.0 for value in values)
