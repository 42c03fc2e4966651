"""Whole-frame classes from class folders or a label table: `weather4`, `folder` and `demo`."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from roadweather.core.errors import InputError
from roadweather.core.names import normalise
from roadweather.core.samples import empty_class_folders, read_samples
from roadweather.data.augment import swap_backdrop
from roadweather.data.base import Example, PhotoData
from roadweather.data.fog import add_fog
from roadweather.data.photos import Photo
from roadweather.data.settings import FolderSettings
from roadweather.data.splits import hold_out

log = logging.getLogger(__name__)
_BACKDROP_SAY = 0.2  # its share of the label: rain can show there too


class FolderData(PhotoData[FolderSettings]):
    demo_subfolder = "weather4"

    def __init__(self, seed: int, **settings: Any) -> None:
        self.teacher_targets: dict[str, np.ndarray] = {}
        """By photo digest: what to learn in place of the plain label."""
        super().__init__(FolderSettings(**settings), seed)

    def read(self, root: Path) -> None:
        samples = read_samples(root, self.settings.group_level)
        if root.is_dir() and (empty := empty_class_folders(root, samples)):
            raise InputError(f"the class folder {empty[0]} holds no photos")
        photos = self.load(samples, root)
        self.classes = self._classes(photos)
        splits = self._split(self.relabel(photos))
        if missing := set(self.classes) - {photo.label for photo in splits["train"]}:
            raise InputError(f"the class '{min(missing)}' has no training photos in {root}")
        for key, other in (("fog_twins", "foggy"), ("backdrops", "rainy")):
            if getattr(self.settings, key) and not {other, "sunny"} <= set(self.classes):
                raise InputError(f"data.{key} needs the classes {other} and sunny")
        self.train = list(splits["train"])
        # Web photos of rain show town streets and those of sun do not, so a street would pass for
        # rain. Under a backdrop of the other class, only the ground tells them apart.
        self.backdrops = {
            label: [photo for photo in self.train if photo.label == other]
            for label, other in (("rainy", "sunny"), ("sunny", "rainy"))
            if self.settings.backdrops
        }
        self.scored = {name: self.cases(splits[name]) for name in ("val", "test")}
        self.add_extras([replace(p, split=name) for name, part in splits.items() for p in part])

    def card_fields(self) -> dict[str, Any]:
        return {"block_size": self.settings.image_size}

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        crop, to_frame = self.vary_view(photo.frame, self.settings.image_size, rng)
        target = self.teacher_targets.get(photo.digest, self.target(photo.label))
        taught = self.teacher_rows.get(photo.digest, -1)
        if photo.label == "sunny" and rng.random() < self.settings.fog_twins:
            crop, target, taught = add_fog(crop, "realistic", rng), self.target("foggy"), -1
        elif photo.label in self.backdrops and rng.random() < self.settings.backdrops:
            others = self.backdrops[photo.label]
            other = others[rng.integers(len(others))]
            crop = swap_backdrop(crop, self.vary_view(other.frame, len(crop), rng).pixels, rng)
            target, taught = target + _BACKDROP_SAY * (self.target(other.label) - target), -1
        return [Example(self.vary_camera(crop, photo.label, rng), target, True, taught, to_frame)]

    def epoch_order(self, rng: Generator) -> np.ndarray:
        """With `balance`, an epoch keeps its length and holds each class equally often."""
        order = rng.permutation(len(self.train))
        if not self.settings.balance:
            return order
        labels = np.array([self.train[at].label for at in order])
        known = np.isin(labels, self.classes)
        each = -(-known.sum() // len(self.classes))
        drawn = [np.resize(order[labels == name], each) for name in self.classes]
        return rng.permutation(np.concatenate([order[~known], *drawn]))[: len(order)]

    def _classes(self, photos: list[Photo]) -> list[str]:
        class_map = self.settings.class_map
        trained = Counter(photo.label for photo in photos if photo.split in (None, "train"))
        names = self.settings.classes or [class_map.get(label, label) for label in trained]
        classes = sorted({normalise(name) for name in names})
        if len(classes) < 2:
            raise InputError(f"training needs two classes or more, but found only {classes}")
        return classes

    def _split(self, photos: list[Photo]) -> dict[str, list[Photo]]:
        """Given splits are kept, and missing ones are carved out."""
        settings = self.settings
        train, val, test = (
            [photo for photo in photos if (photo.split or "train") == name]
            for name in ("train", "val", "test")
        )
        if val and not test:
            log.info("There is no test split: half of the validation photos serve as one.")
            val, test = hold_out(val, 0.5, settings.split_seed)
        elif not test:
            train, test = hold_out(train, settings.test_share, settings.split_seed)
        if not val:
            train, val = hold_out(train, settings.val_share, settings.split_seed)
        return {"train": train, "val": val, "test": test}
