"""Near-duplicate photos, found in time that grows as n log n."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

COPY = 0.97
"""Similarity of one photo to its resized or recompressed copy, at the least."""
SAME_VIEW = 0.85
"""Similarity of most frames that one fixed camera takes in like conditions."""

_ORDERINGS, _NEIGHBOURS = 24, 4


def similar_pairs(signatures: np.ndarray, threshold: float) -> np.ndarray:
    """(pairs, 2) indices, enough to connect the photos whose similarity passes `threshold`.

    Sorting by the signs of random projections puts like photos side by side, so only
    neighbours in a few such orderings are compared.
    """
    random = np.random.default_rng(0)
    pairs = [np.empty((0, 2), int)]
    for _ in range(_ORDERINGS):
        planes = random.standard_normal((signatures.shape[1], 32), np.float32)
        order = np.argsort(np.packbits(signatures @ planes > 0, axis=1).view(">u4").ravel())
        ordered = signatures[order]
        for gap in range(1, _NEIGHBOURS + 1):
            similarity = np.einsum("ij,ij->i", ordered[:-gap], ordered[gap:])
            at = np.flatnonzero(similarity >= threshold)
            pairs.append(np.stack([order[at], order[at + gap]], axis=1))
    return np.concatenate(pairs)


def equal_pairs(keys: list[str | None]) -> np.ndarray:
    """(pairs, 2) indices that connect the photos with one key. None matches nothing."""
    first: dict[str, int] = {}
    pairs = [(first.setdefault(key, at), at) for at, key in enumerate(keys) if key is not None]
    return np.array(pairs, int).reshape(-1, 2)


def clusters(count: int, *pair_lists: np.ndarray) -> np.ndarray:
    """A cluster number for each of `count` photos, shared by all that the pairs connect."""
    pairs = np.concatenate(pair_lists)
    links = coo_matrix((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(count, count))
    return connected_components(links, directed=False)[1]
