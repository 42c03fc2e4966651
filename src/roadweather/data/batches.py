"""What a DataModule hands to a LightningModule."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from roadweather.data.augment import WHOLE
from roadweather.data.photos import Photo
from roadweather.media.images import Frame
from roadweather.media.label_cells import Label
from roadweather.schema.heads import Choice, Head

UNKNOWN = "unknown"
"""The label of a photo that the model should be uncertain about."""


class Case(NamedTuple):
    """One scored frame: a photo as it is, or a `variant` that its DataModule makes of it."""

    photo: Photo
    variant: str = ""


class Labels(NamedTuple):
    """Of one image. In a batch, each array has one more axis in front. NaN stands for unknown."""

    targets: Sequence[Any]
    """For each head (blocks, width): class probabilities, or a value."""
    truth: Any = np.float32(np.nan)
    """For scoring, (heads,): the frame's class index or value."""
    exact: Any = True
    """False when the frame's label was given to every block, though it may not hold for each."""
    taught: Any = -1
    """The photo's row in the teacher's stored features, or -1 if none hold for this image."""
    to_frame: Any = WHOLE
    """Where the image lies in its photo; see `View`."""


type Example = tuple[Frame, Labels]


def as_labels(heads: Sequence[Head], labels: Sequence[Label]) -> Labels:
    """A frame's labels, given to each of its blocks."""
    targets, truth, exact = [], [], True
    for head, label in zip(heads, labels, strict=True):
        number, target = np.nan, np.full((head.blocks, head.width), np.nan, np.float32)
        if isinstance(label, float):
            target[:] = number = label
        elif isinstance(head, Choice) and label in head.classes:
            number = head.classes.index(label)
            target[:] = np.arange(head.width) == number
            exact &= label not in head.sought
        elif isinstance(head, Choice) and label == UNKNOWN:
            target[:] = 1 / head.width
        targets.append(target)
        truth.append(number)
    return Labels(targets, np.array(truth, np.float32), exact)


def collate(examples: Sequence[Example]) -> tuple[np.ndarray, Labels]:
    """uint8 images (n, 3, side, side), whose memory stays channels-last, and their labels."""
    images, labels = zip(*examples, strict=True)
    targets, *others = zip(*labels, strict=True)
    by_head = [np.stack(column) for column in zip(*targets, strict=True)]
    return np.stack(images).transpose(0, 3, 1, 2), Labels(by_head, *map(np.stack, others))
