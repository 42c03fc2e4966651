"""Final scores of the best weights, in one process, each frame exactly once."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from roadweather.core.blocks import FOGGY, vote
from roadweather.core.card import Card
from roadweather.core.errors import InputError
from roadweather.core.scores import group_scores, score
from roadweather.core.text import csv_text
from roadweather.data.base import Case, PhotoData
from roadweather.nets.classifier import BlockClassifier
from roadweather.training.calibration import calibrate, calibrated
from roadweather.training.settings import Calibration


@dataclass
class Scored:
    """A model's answers on one set of frames."""

    cases: Sequence[Case]
    logits: np.ndarray
    """(n, blocks, classes), before calibration."""
    block_labels: np.ndarray
    seconds: float
    """Spent in the network."""

    @property
    def labels(self) -> np.ndarray:
        return np.array([case.label for case in self.cases])

    def blocks(self, card: Card) -> np.ndarray:
        return calibrated(self.logits, card.temperature, card.fog_bias)

    def verdicts(self, card: Card) -> np.ndarray:
        return vote(self.blocks(card), card.quorum)


@torch.inference_mode()
def answer(
    classifier: BlockClassifier, data: PhotoData[Any], cases: Sequence[Case], bf16: bool = False
) -> Scored:
    device = classifier.scale.device
    logits, block_labels, seconds = [], [], 0.0
    with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
        for chunk in data.scoring_chunks(cases):
            frames, _, labels = data.scoring_batch(chunk)
            start = time.perf_counter()
            logits.append(
                classifier.frame_logits(torch.from_numpy(frames).to(device)).cpu().numpy()
            )
            seconds += time.perf_counter() - start
            block_labels.append(labels)
    return Scored(cases, np.concatenate(logits), np.concatenate(block_labels), seconds)


def calibrate_on(
    classifier: BlockClassifier, sets: dict[str, Scored], settings: Calibration
) -> None:
    scored = sets[settings.split]
    fit_threshold = settings.fit_threshold or not classifier.has_weights
    quorum = classifier.card.quorum
    classifier.update_card(
        **calibrate(scored.logits, scored.labels, quorum, fit_threshold, settings.answered)
    )


def check_calibration(settings: Calibration, data: PhotoData[Any], card: Card) -> None:
    if settings.split not in data.scored:
        raise InputError(f"calibration.split={settings.split} needs fog data with real/val photos")
    if settings.fit_threshold and card.task != "fog":
        raise InputError("calibration.fit_threshold needs fog data")


def flat_scores(scored: Scored, card: Card) -> dict[str, Any]:
    """Precision and recall are those of `foggy` for fog, and the mean over classes otherwise."""
    labels, verdicts = scored.labels, scored.verdicts(card)
    result = score(labels, verdicts, card.classes)
    correct, answered = verdicts.argmax(1) == labels, verdicts.max(1) >= card.min_confidence
    flat = {key: result[key] for key in ("n", "accuracy", "calibration_error")}
    flat["answered"] = float(answered.mean())
    flat["accuracy_answered"] = float(correct[answered].mean()) if answered.any() else None
    present = [name for name in card.classes if result["per_class"][name]["n"]]
    for key in ("precision", "recall"):
        by_class = {name: scores[key] for name, scores in result["per_class"].items()}
        counted = ["foggy"] if card.task == "fog" else present
        flat[key] = float(np.mean([by_class[name] or 0.0 for name in counted]))
        flat |= {f"{key}_{name}": value for name, value in by_class.items()}
    groups = group_scores([case.photo.group for case in scored.cases], correct)
    flat |= {f"group/{name}": scores["accuracy"] for name, scores in groups.items()}
    return flat | (_block_scores(scored, card) if card.task == "fog" else {})


def _block_scores(scored: Scored, card: Card) -> dict[str, Any]:
    blocks = scored.blocks(card)
    result = score(scored.block_labels.ravel(), blocks.reshape(-1, 2), card.classes)
    flat = {"block_accuracy": result["accuracy"]}
    flat |= {
        f"block_{key}": result["per_class"]["foggy"][key] for key in ("precision", "recall", "f1")
    }
    for quorum in range(1, card.grid**2 + 1):
        foggy = score(scored.labels, vote(blocks, quorum), card.classes)["per_class"]["foggy"]
        flat |= {f"quorum_{quorum}/{key}": foggy[key] for key in ("precision", "recall")}
    return flat


def predictions_table(sets: dict[str, Scored], card: Card) -> dict[str, str]:
    """CSV text by set name."""
    tables = {}
    for name, scored in sets.items():
        rows: list[list[Any]] = [["path", "fog", "label", "prediction", "confidence"]]
        rows[0] += [f"p_{label}" for label in card.classes] + ["foggy_blocks"] * (
            card.task == "fog"
        )
        for case, verdict, blocks in zip(
            scored.cases, scored.verdicts(card), scored.blocks(card), strict=True
        ):
            names = [card.classes[case.label], card.classes[verdict.argmax()]]
            row = [str(case.photo.path), case.fog, *names, *np.round([verdict.max(), *verdict], 5)]
            rows.append(row + [int((blocks.argmax(1) == FOGGY).sum())] * (card.task == "fog"))
        tables[name] = csv_text(rows)
    return tables
