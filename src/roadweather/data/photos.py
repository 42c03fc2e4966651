"""Samples joined with their cached pixels."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from roadweather.data.cache import FrameCache, cached_frames
from roadweather.media.images import Frame
from roadweather.media.samples import Sample
from roadweather.schema.errors import InputError
from roadweather.schema.text import printable

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class Photo(Sample):
    digest: str
    cache: FrameCache
    row: int

    @property
    def frame(self) -> Frame:
        return self.cache.frame(self.row)


def load_photos(
    samples: list[Sample], source: Path, size: int, skip_unreadable: bool, labelled: bool = True
) -> list[Photo]:
    """By default only the labelled samples. No file is left out without a word."""
    cache = cached_frames([sample.path for sample in samples], size, source)
    photos, unreadable, unlabelled = [], 0, 0
    for row, (sample, error) in enumerate(zip(samples, cache.errors, strict=True)):
        if labelled and not sample.is_labelled:
            unlabelled += 1
        elif error:
            unreadable += 1
            log.warning("Unreadable: %s: %s", printable(sample.path), error)
        else:
            place = (sample.path, sample.labels, sample.split, sample.group)
            photos.append(Photo(*place, digest=cache.digests[row], cache=cache, row=row))
    if unlabelled:
        log.warning("Skipped %d photos without a label in %s", unlabelled, printable(source))
    if unreadable and not skip_unreadable:
        raise InputError(
            f"{unreadable} unreadable files in {source}, named above: "
            "mend them, or pass data.skip_unreadable=true"
        )
    return photos


def content_hash(photos: Iterable[Photo]) -> str:
    """Changes with any photo, label, given split or group, but not when the folder moves."""
    lines = sorted(
        ascii((photo.digest, *photo.labels, photo.split, photo.group)) for photo in photos
    )
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]
