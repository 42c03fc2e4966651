"""From the labels that photos have to heads, and back."""

from collections.abc import Mapping, Sequence

import numpy as np

from roadweather.data.batches import UNKNOWN
from roadweather.data.photos import Photo
from roadweather.media.label_cells import Label
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head, Quantity
from roadweather.schema.names import match_class, normalise

_WIDE_RANGE = 20  # the ratio of a quantity's extremes from which errors count as ratios


def head_for(name: str, labels: Sequence[Label], class_map: Mapping[str, str]) -> Head:
    """The head that learns these training labels."""
    values = [label for label in labels if isinstance(label, float)]
    classes = {normalise(class_map.get(label, label)) for label in labels if isinstance(label, str)}
    if values and classes:
        raise InputError(f"the labels of {name} are numbers in one set and classes in another")
    if values:
        return quantity_for(name, np.array(values))
    if len(classes) < 2:
        raise InputError(
            f"training needs two classes or more, but found only {sorted(classes)} for {name}"
        )
    return Choice(name, sorted(classes))


def quantity_for(name: str, values: np.ndarray) -> Quantity:
    (low, high), signed = np.quantile(values, [0.02, 0.98]), bool(values.min() < 0)
    log = bool(not signed and 0 < _WIDE_RANGE * low < high)
    scaled = np.log(values[values > 0]) if log else values
    centre, spread = float(scaled.mean()), float(scaled.std() or 1)
    return Quantity(name, centre=centre, spread=spread, log=log, signed=signed)


def relabel(
    photos: Sequence[Photo], heads: Sequence[Head], class_map: Mapping[str, str]
) -> list[Photo]:
    """Spell each photo's labels as the heads' classes."""
    spellings: list[dict[Label, Label]] = []
    for at, head in enumerate(heads):
        found = {photo.labels[at] for photo in photos} - {None}
        if isinstance(head, Choice):
            names = sorted(map(str, found))
            spellings.append({name: match_class(name, head.classes, class_map) for name in names})
        elif word := next((label for label in found if isinstance(label, str)), None):
            raise InputError(f"{head.name} is a quantity, but some photos have the label '{word}'")
        else:
            spellings.append({value: value for value in found})
    return [
        photo.labelled(*map(dict.get, spellings, photo.labels, strict=True)) for photo in photos
    ]


def as_unknown(photos: Sequence[Photo], heads: Sequence[Head]) -> list[Photo]:
    """Every choice learns to be uncertain about them."""
    labels = [UNKNOWN if isinstance(head, Choice) else None for head in heads]
    return [photo.labelled(*labels) for photo in photos]
