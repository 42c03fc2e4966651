"""Labels for the whole frame, from class folders or a label table: `data=folder`."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from roadweather.data.augment import swap_backdrop
from roadweather.data.base import PhotoDataModule
from roadweather.data.batches import UNKNOWN, Example, as_labels
from roadweather.data.fog import add_fog
from roadweather.data.labels import head_for, relabel
from roadweather.data.partition import Partition, carve
from roadweather.data.photos import Photo
from roadweather.data.reader import Reader
from roadweather.data.settings import FolderSettings, Settings
from roadweather.data.views import vary_camera, vary_view
from roadweather.media.label_table import column_names, plain
from roadweather.media.samples import empty_class_folders
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Head

_BACKDROP_SAY = 0.2  # its share of the label: rain can show there too


class FolderDataModule(PhotoDataModule[FolderSettings]):
    """`FolderDataModule("photos", image_size=64)`. Splits that are not given are carved out."""

    settings_type: ClassVar[type[Settings]] = FolderSettings

    def read(self, reader: Reader) -> tuple[Card, Partition]:
        settings, self.head_names = self.settings, self.settings.heads or ["weather"]
        self.columns = settings.heads or []
        photos, extras = self.read_photos(reader), reader.extras(self.columns)
        more = [photo for extra, part, _ in extras for photo in part if extra.label != UNKNOWN]
        heads = [self._head(at, name, photos, more) for at, name in enumerate(self.head_names)]
        partition = carve(relabel(photos, heads, settings.class_map), settings)
        card = Card(heads, settings.frame_size, settings.image_size)
        # Web photos of rain show town streets and those of sun do not, so a street would pass for
        # rain. Under a backdrop of the other class, only the ground tells them apart.
        self._backdrops: dict[object, list[Photo]] = {
            label: [photo for photo in partition.train if photo.label == other]
            for label, other in (("rainy", "sunny"), ("sunny", "rainy"))
            if settings.backdrops
        }
        partition.add_extras(extras, heads, settings)
        self._check_classes(card.classes, partition.train)
        partition.add_barred(relabel(reader.barred, heads, settings.class_map), settings)
        return card, partition

    def read_photos(self, reader: Reader) -> list[Photo]:
        settings, root, columns = self.settings, reader.root("weather4"), self.columns
        if len(set(map(plain, columns))) < len(columns):
            raise InputError("data.heads names a column twice")
        if root.is_dir() and len(columns) > 1:
            raise InputError("class folders hold one label; several data.heads need a label table")
        if root.is_file() and columns:
            tables = [
                source for source in (root, *(e.root for e in settings.extra)) if source.is_file()
            ]
            found = {plain(name) for table in tables for name in column_names(table)}
            if missing := [name for name in columns if plain(name) not in found]:
                raise InputError(
                    f"{root} has no column {missing[0]}, only: {', '.join(column_names(root))}"
                )
        samples = reader.samples(root, columns, settings.group_level, settings.classes or [])
        if root.is_dir() and (empty := empty_class_folders(root, samples)):
            raise InputError(f"the class folder {empty[0]} holds no photos")
        return reader.load(samples, root)

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        settings, size = self.settings, self.settings.image_size
        crop, to_frame = vary_view(photo.frame, size, settings, rng)
        labels = self.labels_of(photo)._replace(to_frame=to_frame)
        if photo.label == "sunny" and rng.random() < settings.fog_twins:
            crop = add_fog(crop, "realistic", rng)
            # Fog may change what the other heads would say.
            labels = as_labels(self.card.heads, ["foggy", *[None] * len(photo.labels[1:])])
        elif photo.label in self._backdrops and rng.random() < settings.backdrops:
            others = self._backdrops[photo.label]
            other = others[rng.integers(len(others))]
            crop = swap_backdrop(crop, vary_view(other.frame, size, settings, rng).pixels, rng)
            own, *rest = labels.targets
            mixed = own + _BACKDROP_SAY * (
                as_labels(self.card.heads, other.labels).targets[0] - own
            )
            labels = labels._replace(targets=[mixed, *rest], taught=-1)
        return [(vary_camera(crop, photo.label == "foggy", settings, rng), labels)]

    def epoch_order(self, rng: Generator) -> np.ndarray:
        """With `balance`, an epoch keeps its length and holds each class equally often."""
        order = rng.permutation(len(self.partition.train))
        if not (self.settings.balance and self.classes):
            return order
        labels = np.array([str(self.partition.train[at].label) for at in order])
        known = np.isin(labels, self.classes)
        each = -(-known.sum() // len(self.classes))
        drawn = [np.resize(order[labels == name], each) for name in self.classes]
        return rng.permutation(np.concatenate([order[~known], *drawn]))[: len(order)]

    def _head(self, at: int, name: str, photos: Sequence[Photo], more: Sequence[Photo]) -> Head:
        """From the training labels of the main set, or of the extra ones if it has none."""
        if at == 0 and self.settings.classes:
            return head_for(name, self.settings.classes, {})
        labels = (
            [p.labels[at] for p in part if p.split in (None, "train") and p.labels[at] is not None]
            for part in (photos, more)
        )
        return head_for(name, next(filter(None, labels), []), self.settings.class_map)

    def _check_classes(self, classes: list[str], train: list[Photo]) -> None:
        if missing := set(classes) - {photo.label for photo in train}:
            raise InputError(f"the class '{min(missing)}' has no training photos")
        if self.settings.fog_twins and not {"foggy", "sunny"} <= set(classes):
            raise InputError("data.fog_twins needs the classes foggy and sunny")
        if not all(self._backdrops.values()):
            raise InputError("data.backdrops needs the classes rainy and sunny")
        if not classes:
            self.settings.refuse_unused("the first head has no classes", "balance")
