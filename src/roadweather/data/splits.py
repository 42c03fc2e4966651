"""Seeded splits that keep classes in proportion, and groups and near-duplicates whole."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from roadweather.core.duplicates import COPY, SAME_VIEW, clusters, equal_pairs, similar_pairs
from roadweather.data.photos import Photo

log = logging.getLogger(__name__)


def hold_out(photos: Sequence[Photo], share: float, seed: int) -> tuple[list[Photo], list[Photo]]:
    """(the rest, about `share` of the photos). Every class stays in the rest."""
    chosen = np.zeros(len(photos), bool)
    if share and photos:
        labels = np.unique([photo.label for photo in photos], return_inverse=True)[1]
        for cluster, grouped, caveat in _ways_to_cluster(photos):
            chosen = choose_clusters(labels, cluster, share, seed)
            # A held-out camera need not have seen every weather.
            complete = grouped or len(set(labels[chosen])) == (np.bincount(labels) > 1).sum()
            if complete and 0 < chosen.mean() <= max(0.5, 1.5 * share):
                if caveat:
                    log.warning("%s, so held-out scores may flatter the model.", caveat)
                break
    return (
        [photo for photo, held in zip(photos, chosen, strict=True) if not held],
        [photo for photo, held in zip(photos, chosen, strict=True) if held],
    )


def choose_clusters(labels: np.ndarray, cluster: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of whole clusters that comes close to `share` of each class."""
    counts = np.zeros((cluster.max() + 1, labels.max() + 1), int)
    np.add.at(counts, (cluster, labels), 1)
    total = counts.sum(axis=0)
    wanted, held = np.maximum(1, np.round(total * share)), np.zeros_like(total)
    spare = np.maximum(total - 1, 0)
    chosen = []
    for candidate in np.random.default_rng(seed).permutation(len(counts)):
        after = held + counts[candidate]
        if (after <= spare).all() and abs(wanted - after).sum() < abs(wanted - held).sum():
            chosen.append(candidate)
            held = after
    if not chosen:  # all clusters overshoot: take the smallest
        allowed = np.flatnonzero((counts <= spare).all(axis=1) & counts.any(axis=1))
        chosen = sorted(allowed, key=lambda candidate: counts[candidate].sum())[:1]
    return np.isin(cluster, chosen)


def follow_copies(photos: Sequence[Photo], placed: Sequence[Photo]) -> list[Photo]:
    """Give each photo the split of its copy among `placed`; test outranks val outranks train."""
    cluster = _cluster([*photos, *placed], COPY, grouped=False)
    split_of = {
        number: split
        for split in ("train", "val", "test")
        for number, photo in zip(cluster[len(photos) :], placed, strict=True)
        if photo.split == split
    }
    return [
        replace(photo, split=split_of.get(number, photo.split))
        for number, photo in zip(cluster, photos, strict=False)
    ]


def _ways_to_cluster(photos: Sequence[Photo]) -> Iterator[tuple[np.ndarray, bool, str | None]]:
    """From the strictest to the loosest: frames of one camera may all look alike."""
    caveat = None
    if any(photo.group for photo in photos):
        yield _cluster(photos, SAME_VIEW, grouped=True), True, None
        yield _cluster(photos, COPY, grouped=True), True, None
        yield _cluster(photos, 2, grouped=True), True, "Some groups share near-duplicates"
        caveat = "There are too few groups to hold one out"
    yield _cluster(photos, SAME_VIEW, grouped=False), False, caveat
    yield _cluster(photos, COPY, grouped=False), False, "Most photos show the same view"
    yield np.arange(len(photos)), False, "Most photos are near-duplicates"


def _cluster(photos: Sequence[Photo], similarity: float, grouped: bool) -> np.ndarray:
    signatures = np.stack([photo.cache.signatures[photo.row] for photo in photos])
    return clusters(
        len(photos),
        similar_pairs(signatures, similarity),
        equal_pairs([photo.digest for photo in photos]),
        equal_pairs([photo.group if grouped else None for photo in photos]),
    )
