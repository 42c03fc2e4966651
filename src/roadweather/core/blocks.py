"""The block grid and the vote over it."""

from itertools import pairwise

import numpy as np

FOG_CLASSES = ("clear", "foggy")
CLEAR, FOGGY = 0, 1


def block_boxes(width: int, height: int, grid: int) -> list[tuple[int, int, int, int]]:
    """(left, top, right, bottom) of each block in reading order. They tile the frame."""
    columns = [round(width * step / grid) for step in range(grid + 1)]
    rows = [round(height * step / grid) for step in range(grid + 1)]
    return [
        (left, top, right, bottom)
        for top, bottom in pairwise(rows)
        for left, right in pairwise(columns)
    ]


def majority(blocks: int) -> int:
    """The paper recipe's quorum, in which a tie counts as fog."""
    return (blocks + 1) // 2


def vote(probabilities: np.ndarray, quorum: int) -> np.ndarray:
    """(..., blocks, classes) to (..., classes): the frame's verdict.

    A frame is as foggy as its `quorum`-th foggiest block. It therefore passes a threshold
    exactly when `quorum` blocks do, and keeps a confidence that can be calibrated.
    """
    if probabilities.shape[-2] == 1:
        return probabilities[..., 0, :]
    foggy = np.sort(probabilities[..., FOGGY], axis=-1)[..., -quorum, None]
    return np.concatenate([1 - foggy, foggy], axis=-1)
