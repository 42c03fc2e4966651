"""Starting from the weights of a trained model (`init=`)."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from roadweather.nets.model import Model
from roadweather.schema.card import Card
from roadweather.schema.heads import Choice, Head
from roadweather.schema.names import find_class
from roadweather.training.checkpoints import read_checkpoint
from roadweather.training.export import read_onnx
from roadweather.training.scoring import Scored


def read_source(file: Path) -> tuple[Card, dict[str, Tensor]]:
    """The card and weights in a checkpoint or ONNX file."""
    if file.suffix == ".onnx":
        return read_onnx(file)
    stored = read_checkpoint(file)
    return Card.from_dict(stored["card"], file), stored["state_dict"]


def copy_weights(
    source: Card, weights: dict[str, Tensor], model: Model, origin: Path, only: str | None = None
) -> None:
    """All of them, and of the last layer those of the classes and quantities that both know.

    `only` names the one head of the source to take them from.
    """
    rows = [row for head in model.card.heads for row in _source_rows(source, head, only)]
    own, weights = model.weights(), dict(weights)
    for key in _output_weights(own, len(rows)):
        known = weights.get(key, own[key][:0])
        if len(known) == len(source.labels):
            zero = torch.zeros_like(known[0])
            own[key] = torch.stack([zero if row is None else known[row] for row in rows])
        weights[key] = own[key]
    model.load_weights({key: value for key, value in weights.items() if key in own}, origin)


def accuracy_before(
    source: Card, card: Card, scored: Scored, only: str | None = None
) -> float | None:
    """The source's accuracy on the first head of `card`, if it knows all of its classes."""
    head = card.heads[0]
    if not isinstance(head, Choice) or None in (rows := _source_rows(source, head, only)):
        return None
    at = source.heads.index(other := source_head(source, head, only))
    first_row = sum(earlier.width for earlier in source.heads[:at])
    guesses, truth = other.vote(scored.outputs(at, other)).argmax(1) + first_row, scored.truth(0)
    known = ~np.isnan(truth)
    return (
        float((guesses[known] == np.array(rows)[truth[known].astype(int)]).mean())
        if known.any()
        else None
    )


def _output_weights(weights: dict[str, Tensor], outputs: int) -> list[str]:
    """Which have a row for each output: the last layer's, and those of `Cells`."""
    fitting = [key for key, value in weights.items() if value.shape[:1] == (outputs,)]
    of_network = [key for key in fitting if key.startswith("model.network.")]
    last_layer = of_network[-1].rpartition(".")[0] if of_network else None
    return [key for key in fitting if key not in of_network or key.rpartition(".")[0] == last_layer]


def source_head(source: Card, head: Head, only: str | None = None) -> Head:
    """The one that `only` names, or the one of the same name, or else the first."""
    name = only or head.name
    return next((other for other in source.heads if other.name == name), source.heads[0])


def _source_rows(source: Card, head: Head, only: str | None) -> list[int | None]:
    """For each of the head's outputs, the source's output of the same meaning."""
    other = source_head(source, head, only)
    first_row = sum(earlier.width for earlier in source.heads[: source.heads.index(other)])
    if not (isinstance(head, Choice) and isinstance(other, Choice)):
        shared = other.width if type(head) is type(other) and head.name == other.name else 0
        return [first_row + at if at < shared else None for at in range(head.width)]
    found = [find_class(name, other.classes) for name in head.classes]
    return [first_row + other.classes.index(name) if name else None for name in found]
