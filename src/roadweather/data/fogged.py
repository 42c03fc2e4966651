"""Clear photos with synthetic fog, cut into blocks: `synthetic_fog` and `block_crop`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from roadweather.core.blocks import CLEAR, FOG_CLASSES, FOGGY, block_boxes, majority
from roadweather.core.images import Frame
from roadweather.core.samples import Sample, read_samples
from roadweather.data.base import Case, Example, PhotoData
from roadweather.data.fog import add_fog, fog_bank, foggy_blocks
from roadweather.data.photos import Photo
from roadweather.data.settings import FogSettings
from roadweather.data.splits import follow_copies, hold_out

_BASE = "to be fogged"  # the label of the clear photos in `root`
# Without twins, how often a photo is fogged. Extra clear photos are mainly there to be seen clear.
_FOGGED = {_BASE: 0.6, "clear": 0.3}


class FoggedData(PhotoData[FogSettings]):
    """`root` holds `clear/`, and optionally `cameras.csv` and `real/`; or just clear photos."""

    demo_subfolder = "fog"

    def __init__(self, seed: int, **settings: Any) -> None:
        checked = FogSettings(**settings)
        self.grid = math.isqrt(checked.blocks)
        super().__init__(checked, seed)
        if checked.twins:
            self.photos_per_batch //= 2

    def read(self, root: Path) -> None:
        settings = self.settings
        self.classes = list(FOG_CLASSES)
        real = []
        if (root / "clear").is_dir() and (root / "real").is_dir():
            samples = [replace(s, split=s.split or "test") for s in read_samples(root / "real")]
            real = self.relabel(self.load(samples, root / "real"))
        clear = follow_copies(self.load(_clear_samples(root), root), real)
        self.barred = [replace(photo, label=FOG_CLASSES[CLEAR]) for photo in self.barred]

        rest, test = hold_out(
            [p for p in clear if not p.split], settings.test_share, settings.split_seed
        )
        train, val = hold_out(rest, settings.val_share, settings.split_seed)
        splits = {"train": train, "val": val, "test": test}
        for name, part in splits.items():
            part += [photo for photo in clear if photo.split == name]

        self.train = list(train)
        own, other = ("partial", "whole") if settings.partial >= 0.5 else ("whole", "partial")
        self.scored = {
            "val": _twins(val, own),
            "test": _twins(test, own),
            f"test_{other}": _twins(test, other),
            "val_real": self.cases([photo for photo in real if photo.split == "val"]),
            "test_real": self.cases([photo for photo in real if photo.split == "test"]),
        }
        self.add_extras(
            real + [replace(p, split=name) for name, part in splits.items() for p in part]
        )

    def card_fields(self) -> dict[str, Any]:
        return {
            "task": "fog",
            "block_size": self.settings.block_size,
            "grid": self.grid,
            "quorum": self.settings.quorum or majority(self.settings.blocks),
            "one_pass": self.settings.one_pass,
        }

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        settings = self.settings
        frame, to_frame = self.vary_view(photo.frame, self.grid * settings.block_size, rng)
        block = None if settings.one_pass else int(rng.integers(settings.blocks))  # twins share it
        label = FOG_CLASSES[CLEAR] if photo.label == _BASE else photo.label
        target = self.target(label).repeat(settings.blocks, 0)
        taught = self.teacher_rows.get(photo.digest, -1)
        as_taken = Example(frame, target, label != "foggy", taught, to_frame)
        versions = [as_taken] * (2 if settings.twins else 1)
        chance = _FOGGED.get(photo.label, 0)
        if chance and (settings.twins or rng.random() < chance):
            fogged, labels = self._fog(frame, rng.random() < settings.partial, rng)
            versions[-1] = Example(fogged, np.eye(2, dtype=np.float32)[labels])
        return [self._cut(version, label, block, rng) for version in versions]

    def render(self, case: Case) -> tuple[Frame, np.ndarray]:
        if not case.fog:
            return case.photo.frame, np.full(self.settings.blocks, case.label)
        # Seeded by the photo, so that every seed, grid and model is scored on the same fog.
        rng = np.random.default_rng([self.settings.split_seed, int(case.photo.digest, 16)])
        return self._fog(case.photo.frame, case.fog == "partial", rng)

    def training_cases(self, count: int) -> list[Case]:
        return _twins([case.photo for case in super().training_cases(count // 2)], "whole")

    def _fog(self, frame: Frame, partial: bool, rng: Generator) -> tuple[Frame, np.ndarray]:
        if not partial:
            return add_fog(frame, self.settings.fog, rng), np.full(self.settings.blocks, FOGGY)
        cover = fog_bank(len(frame), rng)
        return add_fog(frame, self.settings.fog, rng, cover), foggy_blocks(cover, self.grid)

    def _cut(self, whole: Example, label: str, block: int | None, rng: Generator) -> Example:
        frame = self.vary_camera(whole.crop, label, rng)
        if block is None:
            return whole._replace(crop=frame)
        left, top, right, bottom = block_boxes(len(frame), len(frame), self.grid)[block]
        return Example(frame[top:bottom, left:right], whole.target[[block]])


def _clear_samples(root: Path) -> list[Sample]:
    folder = root / "clear" if (root / "clear").is_dir() else root
    cameras = root / "cameras.csv"
    listed = {s.path: s for s in read_samples(cameras, labelled=False)} if cameras.is_file() else {}
    found = read_samples(folder, labelled=False)
    return [replace(listed.get(sample.path, sample), label=_BASE) for sample in found]


def _twins(photos: list[Photo], fog: str) -> list[Case]:
    return [case for photo in photos for case in (Case(photo, CLEAR), Case(photo, FOGGY, fog))]
