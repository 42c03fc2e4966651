"""Which photos train and which are scored. What is held out here stays held out."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from roadweather.data.batches import UNKNOWN, Case
from roadweather.data.labels import as_unknown, relabel
from roadweather.data.photos import Photo
from roadweather.data.settings import Extra, Settings
from roadweather.data.splits import follow, follow_given, hold_out
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Head
from roadweather.schema.names import normalise

log = logging.getLogger(__name__)


@dataclass
class Partition:
    train: list[Photo]
    scored: dict[str, list[Case]]
    """`val` selects the checkpoint; each other set is scored under its name."""
    unknown: list[Photo] = field(default_factory=list)
    """Held-out photos that the model should be uncertain about."""
    digest: str = ""
    """Changes when a photo changes sides."""
    calibrated: Collection[str] = ()
    """The heads that need no validation photos of their own."""

    @property
    def needs_labelling(self) -> bool:
        """Whether validation has photos that only a teacher can label."""
        return not all(case.photo.is_labelled for case in self.scored["val"])

    def add_extras(
        self,
        extras: Sequence[tuple[Extra, list[Photo], set[str]]],
        heads: Sequence[Head],
        settings: Settings,
    ) -> None:
        """Each photo goes where its copy or its camera is, and nowhere if that is a test set."""
        tested = {normalise(group) for *_, groups in extras for group in groups}
        tested.difference_update(photo.camera for photo in self.train)
        # What any of them gives to validation is settled before the first one trains on it.
        given = [photo for _, photos, _ in extras for photo in photos if photo.split == "val"]
        for extra, photos, _ in extras:
            # A table that has one camera on both sides is split by time, and is taken at its word.
            trained = {photo.camera for photo in photos if photo.split == "train"} - {None}
            barred = tested - trained
            photos = [p for p in photos if p.split == "val" or p.camera not in barred]
            photos = follow(photos, [photo for photo in given if photo.camera not in trained])
            photos = follow(photos, self.placed())
            if extra.label == UNKNOWN:
                photos = as_unknown(photos, heads)
            else:
                photos = relabel(photos, heads, settings.class_map)
            unplaced = [photo for photo in photos if photo.split is None]
            train, val = hold_out(unplaced, extra.val_share, settings.split_seed)
            self.train += (train + [p for p in photos if p.split == "train"]) * extra.repeat
            val += [photo for photo in photos if photo.split == "val"]
            if extra.label == UNKNOWN:
                self.unknown += val
            else:
                self.scored["val"] += map(Case, val)

    def add_barred(self, barred: Sequence[Photo], settings: Settings) -> None:
        """What may not be trained on shows how the model does on sources that it never saw."""
        self.scored["val_unseen"] = list(map(Case, barred))
        # Without its share of them, validation would be easier than the test set.
        self.scored["val"] += map(
            Case, hold_out(barred, settings.val_share, settings.split_seed)[1]
        )

    def placed(self) -> list[Photo]:
        """Every photo, with the side that it is on as its split."""
        sides = [("train", self.train), ("val", self.unknown)] + [
            (name.partition("_")[0], [case.photo for case in cases])
            for name, cases in self.scored.items()
        ]
        return [replace(photo, split=side) for side, photos in sides for photo in photos]

    def finish(self, settings: Settings, heads: Sequence[Head]) -> None:
        val = self.scored.get("val", [])
        for at, head in enumerate(heads):
            is_covered = any(case.variant or case.photo.labels[at] is not None for case in val)
            if not is_covered and head.name not in self.calibrated:
                raise InputError(
                    f"there are too few photos labelled with {head.name} to set some aside "
                    "for validation"
                )
        if not val:
            raise InputError("there are too few photos to set some aside for validation")
        sides = sorted({f"{photo.digest} {photo.split}" for photo in self.placed()})
        self.digest = hashlib.sha256(" ".join(sides).encode()).hexdigest()[:16]
        self.scored = {
            name: _thinned(cases, settings.score_limit)
            for name, cases in self.scored.items()
            if cases
        }

    def marks(self) -> set[str]:
        """The training photos and cameras, as a card names them."""
        return {mark for photo in self.train for mark in _marks(photo)}

    def unseen(self, trained_on: Collection[str]) -> dict[str, list[Case]]:
        """The scored sets, without the photos and cameras that a model has learnt from."""
        # A camera that this run trains on too is not claimed to be unseen.
        seen = set(trained_on) - {mark for photo in self.train for mark in _marks(photo)[1:]}
        return {
            name: [case for case in cases if seen.isdisjoint(_marks(case.photo))]
            for name, cases in self.scored.items()
        }

    def leave_out(self, trained_on: Collection[str]) -> None:
        """Stop scoring what a starting model has learnt from."""
        for name, unseen in self.unseen(trained_on).items():
            count = len(self.scored[name])
            if not unseen and name in ("val", "val_real"):  # the run cannot do without them
                log.warning("The starting model has trained on all of %s, which flatters it.", name)
            elif len(unseen) < count:
                log.warning(
                    "Left out of %s: %d of %d frames, as the starting model has trained on them "
                    "or on their cameras.",
                    *(name, count - len(unseen), count),
                )
                self.scored[name] = unseen
        self.scored = {name: cases for name, cases in self.scored.items() if cases}


def carve(photos: list[Photo], settings: Settings, spare_cameras: bool = False) -> Partition:
    """Given splits are kept, and missing ones are carved out.

    With `spare_cameras`, validation takes no whole camera where a few are all that train.
    """
    if settings.rules > 1:
        photos = follow_given(photos)
    train, val, test = (
        [photo for photo in photos if (photo.split or "train") == name]
        for name in ("train", "val", "test")
    )
    if val or test:
        settings.refuse_unused("the test photos are given", "test_share")
    if val and not settings.commercial_only:
        settings.refuse_unused("the validation photos are given", "val_share")
    if val and test and not (settings.extra or settings.commercial_only):
        settings.refuse_unused("all splits are given", "split_seed")
    if val and not test:
        log.info("There is no test split: half of the validation photos serve as one.")
        val, test = hold_out(val, 0.5, settings.split_seed)
    elif not test:
        train, test = hold_out(train, settings.test_share, settings.split_seed)
    are_few = len({photo.camera for photo in train}) * settings.val_share < 1
    if not val and spare_cameras and are_few and settings.rules > 1:
        loose = [replace(photo, group=None) for photo in train]
        held = {photo.path for photo in hold_out(loose, settings.val_share, settings.split_seed)[1]}
        train, val = ([p for p in train if (p.path in held) == side] for side in (False, True))
    elif not val:
        train, val = hold_out(train, settings.val_share, settings.split_seed)
    return Partition(train, {"val": list(map(Case, val)), "test": list(map(Case, test))})


def _marks(photo: Photo) -> list[str]:
    cameras = [hashlib.sha256(ascii(name).encode()).hexdigest() for name in [photo.camera] if name]
    return [digest[:10] for digest in (photo.digest, *cameras)]


def _thinned(cases: list[Case], limit: int | None) -> list[Case]:
    if limit is None or len(cases) <= limit:
        return cases
    by_label = sorted(cases, key=lambda case: (case.variant != "", str(case.photo.label)))
    return [by_label[at] for at in np.linspace(0, len(cases) - 1, limit).round().astype(int)]
