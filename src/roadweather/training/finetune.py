"""Starting a run from a trained model (`init=`)."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from roadweather.core.errors import InputError
from roadweather.core.model_files import SHIPPED, onnx_file
from roadweather.core.names import match_class
from roadweather.core.run_folder import RunFolder
from roadweather.data.base import PhotoData
from roadweather.nets.classifier import BlockClassifier
from roadweather.training.checkpoints import load_classifier
from roadweather.training.export import classifier_from_onnx
from roadweather.training.scoring import answer

_TRAINING_KEYS = ("dropout", "frozen_stages")


def load_source(init: str) -> BlockClassifier:
    path = Path(init)
    if init not in SHIPPED and (path.is_dir() or path.suffix == ".ckpt"):
        return load_classifier(RunFolder(path).best if path.is_dir() else path)
    return classifier_from_onnx(onnx_file(init))


def adopt_architecture(config: dict[str, Any], source: BlockClassifier) -> dict[str, Any]:
    """The config with the source's network and sizes, which its weights need."""
    card, data = source.card, dict(config["data"])
    model = card.network | {
        key: config["model"][key]
        for key in _TRAINING_KEYS
        if key in config["model"] and key in card.network
    }
    if "pretrained" in model:
        model["pretrained"] = False
    data["frame_size"] = card.frame_size
    if "image_size" in data:
        data["image_size"] = source.size
    else:
        data |= {"block_size": card.block_size, "one_pass": card.one_pass}
    return config | {"model": model, "data": data}


@torch.no_grad()
def copy_weights(source: BlockClassifier, classifier: BlockClassifier) -> None:
    """All of them, and of the last layer those of the classes that both know."""
    name, head = [item for item in classifier.named_modules() if isinstance(item[1], nn.Linear)][-1]
    state = source.state_dict()
    for key, weights in head.named_parameters():
        known = state[f"{name}.{key}"]
        rows = _source_classes(source, classifier.card.classes)
        state[f"{name}.{key}"] = torch.stack(
            [torch.zeros_like(weights[0]) if row is None else known[row] for row in rows]
        )
    classifier.load_state_dict(state)


def accuracy_before(source: BlockClassifier, data: PhotoData[Any]) -> dict[str, float]:
    """The source's score on this run's test set, if it knows all the classes and blocks."""
    rows = _source_classes(source, data.classes)
    if None in rows or "test" not in data.scored:
        return {}
    scored = answer(source, data, data.scored["test"])
    hits = scored.verdicts(source.card).argmax(axis=1) == np.array(rows)[scored.labels]
    return {"before/accuracy": float(hits.mean())}


def _source_classes(source: BlockClassifier, classes: list[str]) -> list[int | None]:
    def find(name: str) -> int | None:
        try:
            return source.card.classes.index(match_class(name, source.card.classes, {}))
        except InputError:
            return None

    return [find(name) for name in classes]
