"""Seeded splits that keep classes in proportion, and groups and near-duplicates whole."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from roadweather.data.photos import Photo
from roadweather.media.duplicates import COPY, SAME_VIEW, clusters, equal_pairs, similar_pairs

log = logging.getLogger(__name__)
_RANKED = (None, "train", "val", "test")


def hold_out(photos: Sequence[Photo], share: float, seed: int) -> tuple[list[Photo], list[Photo]]:
    """(the rest, about `share` of the photos). Every class stays in the rest."""
    chosen = np.zeros(len(photos), bool)
    if share and photos:
        labels = np.unique([_stratum(photo) for photo in photos], return_inverse=True)[1]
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


def follow(photos: Sequence[Photo], placed: Sequence[Photo]) -> list[Photo]:
    """Give each photo the split of its copy or camera among `placed`.

    Test outranks val, which outranks train.
    """
    if not (photos and placed):
        return list(photos)
    cluster = _cluster([*photos, *placed], COPY, grouped=False)
    rank: dict[object, int] = {}
    for number, photo in zip(cluster[len(photos) :], placed, strict=True):
        for key in (number, photo.camera):
            rank[key] = max(rank.get(key, 0), _RANKED.index(photo.split))
    rank[None] = 0
    ranks = (
        max(rank.get(number, 0), rank.get(photo.camera, 0))
        for number, photo in zip(cluster, photos, strict=False)
    )
    return [
        replace(photo, split=_RANKED[found] or photo.split)
        for photo, found in zip(photos, ranks, strict=True)
    ]


def follow_given(photos: Sequence[Photo]) -> list[Photo]:
    """A photo without a split joins its copy or camera in a held-out one."""
    held = [photo for photo in photos if photo.split in ("val", "test")]
    blank = [photo for photo in photos if not photo.split]
    followed = follow(blank, held)
    moved = sum(photo.split is not None for photo in followed)
    if moved and moved + len(held) == len(photos):
        log.warning("All cameras are in held-out rows too, so their scores may flatter the model.")
        return list(photos)
    if moved:
        log.info("%d photos without a split are held out with their camera or copy.", moved)
    remaining = iter(followed)
    return [photo if photo.split else next(remaining) for photo in photos]


def _stratum(photo: Photo) -> str:
    """Which heads have a label, and the first class among those."""
    first = next((label for label in photo.labels if isinstance(label, str)), "")
    return f"{first} {[label is None for label in photo.labels]}"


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
