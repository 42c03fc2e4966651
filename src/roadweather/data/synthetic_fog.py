"""Clear photos with synthetic fog, cut into blocks: `data=synthetic_fog`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from roadweather.data.base import PhotoDataModule
from roadweather.data.batches import Case, Example, Labels, as_labels
from roadweather.data.fog import add_fog, fog_bank, foggy_blocks
from roadweather.data.labels import relabel
from roadweather.data.partition import Partition
from roadweather.data.photos import Photo
from roadweather.data.reader import Reader
from roadweather.data.settings import BlockSettings, FogSettings
from roadweather.data.splits import follow, follow_given, hold_out
from roadweather.data.views import vary_camera, vary_view
from roadweather.media.images import Frame
from roadweather.media.samples import Sample
from roadweather.schema.card import Card
from roadweather.schema.heads import Choice, block_boxes, majority

_BASE = "to be fogged"  # the label of the clear training photos in `root`
# Without twins, how often a photo is fogged. Extra clear photos are mainly there to be seen clear.
_FOGGED: dict[object, float] = {_BASE: 0.6, "clear": 0.3}


def fog_head(settings: BlockSettings) -> Choice:
    quorum = settings.quorum or majority(settings.blocks)
    return Choice("fog", ["clear", "foggy"], grid=math.isqrt(settings.blocks), quorum=quorum)


class SyntheticFogDataModule(PhotoDataModule[FogSettings]):
    """`root` holds `clear/`, and optionally `cameras.csv` and `real/`; or just clear photos."""

    settings_type = FogSettings

    def read(self, reader: Reader) -> tuple[Card, Partition]:
        settings, root, real = self.settings, reader.root("fog"), []
        heads = [fog_head(settings)]
        if (root / "clear").is_dir() and (root / "real").is_dir():
            samples = [replace(s, split=s.split or "test") for s in reader.samples(root / "real")]
            real = relabel(reader.load(samples, root / "real"), heads, settings.class_map)
        clear = follow(reader.load(_clear_samples(reader, root), root), real)
        reader.barred = [photo.labelled("clear") for photo in reader.barred]
        if settings.rules > 1:
            clear = follow_given(clear)

        unplaced = [photo for photo in clear if not photo.split]
        if not unplaced:
            settings.refuse_unused("all photos have their split", "val_share", "test_share")
        rest, test = hold_out(unplaced, settings.test_share, settings.split_seed)
        train, val = hold_out(rest, settings.val_share, settings.split_seed)
        for name, part in (("train", train), ("val", val), ("test", test)):
            part += [photo for photo in clear if photo.split == name]

        own, other = ("partial", "whole") if settings.partial >= 0.5 else ("whole", "partial")
        scored = {"val": _twins(val, own), "test": _twins(test, own)}
        scored[f"test_{other}"] = _twins(test, other)
        for name in ("val", "test"):
            scored[f"{name}_real"] = [Case(photo) for photo in real if photo.split == name]
        partition = Partition(train, scored)
        partition.add_extras(reader.extras(), heads, settings)
        partition.add_barred(relabel(reader.barred, heads, settings.class_map), settings)
        return Card(
            [*heads], settings.frame_size, settings.block_size, settings.one_pass
        ), partition

    @property
    def photos_per_batch(self) -> int:
        return max(1, self.batch_size // 2) if self.settings.twins else self.batch_size

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        settings, side = self.settings, self.card.grid * self.card.block_size
        frame, to_frame = vary_view(photo.frame, side, settings, rng)
        block = None if settings.one_pass else int(rng.integers(settings.blocks))  # twins share it
        labels = self.labels_of(photo.labelled("clear") if photo.label == _BASE else photo)
        versions = [(frame, labels._replace(to_frame=to_frame))] * (2 if settings.twins else 1)
        chance = _FOGGED.get(photo.label, 0)
        if chance and (settings.twins or rng.random() < chance):
            versions[-1] = self._fog(frame, rng.random() < settings.partial, rng)
        return [
            self._cut(vary_camera(frame, photo.label == "foggy", settings, rng), labels, block)
            for frame, labels in versions
        ]

    def render(self, case: Case) -> Example:
        if not case.variant:
            return super().render(case)
        # Seeded by the photo, so that every seed, grid and model is scored on the same fog.
        rng = np.random.default_rng([self.settings.split_seed, int(case.photo.digest, 16)])
        return self._fog(case.photo.frame, case.variant == "partial", rng)

    def cases(self, photos: Sequence[Photo]) -> list[Case]:
        return _twins(photos[: len(photos) // 2], "whole")

    def _fog(self, frame: Frame, partial: bool, rng: Generator) -> Example:
        labels = as_labels(self.card.heads, ["foggy"])._replace(exact=True)
        if not partial:
            return add_fog(frame, self.settings.fog, rng), labels
        cover = fog_bank(len(frame), rng)
        blocks = np.eye(2, dtype=np.float32)[foggy_blocks(cover, self.card.grid)]
        return add_fog(frame, self.settings.fog, rng, cover), labels._replace(targets=[blocks])

    def _cut(self, frame: Frame, labels: Labels, block: int | None) -> Example:
        if block is None:
            return frame, labels
        left, top, right, bottom = block_boxes(len(frame), len(frame), self.card.grid)[block]
        return frame[top:bottom, left:right], Labels([labels.targets[0][[block]]])


def _clear_samples(reader: Reader, root: Path) -> list[Sample]:
    folder = root / "clear" if (root / "clear").is_dir() else root
    cameras = root / "cameras.csv"
    listed = {s.path: s for s in reader.samples(cameras, None)} if cameras.is_file() else {}
    return [listed.get(s.path, s).labelled(_BASE) for s in reader.samples(folder, None)]


def _twins(photos: Sequence[Photo], fog: str) -> list[Case]:
    return [Case(photo.labelled("clear"), variant) for photo in photos for variant in ("", fog)]
