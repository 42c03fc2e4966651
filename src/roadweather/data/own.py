"""A user's own torch Dataset or LightningDataModule, which needs no base class of ours."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pytorch_lightning import LightningDataModule
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, IterableDataset

from roadweather.data.base import PhotoDataModule
from roadweather.data.batches import Case, Example
from roadweather.data.cache import passing_frames
from roadweather.data.folder import FolderDataModule
from roadweather.data.labels import quantity_for
from roadweather.data.loaders import LateLoader
from roadweather.data.partition import Partition, carve
from roadweather.data.photos import Photo
from roadweather.data.reader import Reader
from roadweather.media.images import Frame, load_frame, load_image
from roadweather.media.label_cells import Label
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head

type _Item = tuple[Any, Any, str | None]
"""An image, its label or a dict of labels by head, and its split."""


class DatasetDataModule(FolderDataModule):
    """A Dataset of (image, label), which is read once, then split and augmented like a folder."""

    def __init__(self, dataset: Any, **settings: Any) -> None:
        self.source = dataset
        image = next(self.items(), [None])[0]
        if image is None:
            raise InputError(f"{type(dataset).__name__} holds no images")
        side = max(16, load_image(_pixels(image)).height)
        super().__init__(**self.default_sizes(side) | settings)

    def default_sizes(self, side: int) -> dict[str, Any]:
        return {"frame_size": min(side, 256), "image_size": min(side, 224)}

    def items(self) -> Iterator[_Item]:
        dataset = self.source
        is_stream = isinstance(dataset, IterableDataset)
        for item in dataset if is_stream else map(dataset.__getitem__, range(len(dataset))):
            yield *_pair(item), None

    def read_photos(self, reader: Reader) -> list[Photo]:
        size, rows = self.settings.frame_size, []

        def frames() -> Iterator[Frame]:
            for image, label, split in self.items():
                rows.append((label if isinstance(label, Mapping) else {"weather": label}, split))
                yield load_frame(_pixels(image), size)

        cache = passing_frames(frames(), size)
        self.head_names = list(rows[0][0])
        reader.source = type(self.source).__name__
        for row, (labels, split) in enumerate(rows):
            named = tuple(self._label(name, labels.get(name)) for name in self.head_names)
            path = Path(split or reader.source, str(row))
            photo = Photo(path, named, split, digest=cache.digests[row], cache=cache, row=row)
            reader.loaded.append(photo)
        return list(reader.loaded)

    def class_names(self, head: str) -> list[str] | None:
        """From the source's `classes`: a list, or a dict of lists by head."""
        classes = getattr(self.source, "classes", None)
        names = classes.get(head) if isinstance(classes, Mapping) else classes
        return [str(name) for name in names] if isinstance(names, Iterable) else None

    def _label(self, head: str, value: Any) -> Label:
        """A name, a class index or a value. NaN and a negative index stand for unknown."""
        if value is None or isinstance(value, str):
            return value
        if np.asarray(value).size != 1:
            raise InputError(f"a label of {head} must be one class index or one value")
        number = np.asarray(value).item()
        if isinstance(number, float):
            return None if np.isnan(number) else number
        if (names := self.class_names(head)) and number >= len(names):
            raise InputError(f"the label {number} is past the classes {', '.join(names)}")
        return None if number < 0 else names[number] if names else str(int(number))


class OwnDataModule(DatasetDataModule):
    """A LightningDataModule trains from its own loader. Its other loaders give the scored sets."""

    def __init__(self, module: LightningDataModule) -> None:
        for hook in ("on_before_batch_transfer", "on_after_batch_transfer"):
            if _overrides(module, hook):
                raise InputError(f"{hook} would have no effect: do its work in the loaders")
        module.prepare_data()
        module.setup("fit")
        module.setup("test")
        batch_size = getattr(module.train_dataloader(), "batch_size", None) or 40
        super().__init__(module, batch_size=max(2, batch_size))

    def default_sizes(self, side: int) -> dict[str, Any]:
        return {"frame_size": side, "image_size": side}

    def items(self) -> Iterator[_Item]:
        for split in ("train", "val", "test"):
            method = f"{split}_dataloader"
            if not _overrides(self.source, method):
                continue
            for images, labels in map(_pair, getattr(self.source, method)()):
                for at, image in enumerate(images):
                    is_several = isinstance(labels, Mapping)
                    label = {key: labels[key][at] for key in labels} if is_several else labels[at]
                    yield image, label, split

    def read(self, reader: Reader) -> tuple[Card, Partition]:
        photos = self.read_photos(reader)
        splits = {photo.split for photo in photos}
        if "train" not in splits or len(splits) < 2:
            raise InputError(f"{reader.source} needs a train_dataloader and a val_dataloader")
        if "val" not in splits:  # its own loader trains on all the rest
            photos = [replace(p, split="val") if p.split == "test" else p for p in photos]
        heads = [
            self._own_head(name, [photo.labels[at] for photo in photos])
            for at, name in enumerate(self.head_names)
        ]
        settings = self.settings
        return Card(heads, settings.frame_size, settings.image_size), carve(photos, settings)

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        """For the run's figures only."""
        return [self.render(Case(photo))]

    def train_dataloader(self) -> DataLoader[Any]:
        loader = self.source.train_dataloader()
        if type(loader) is DataLoader:
            loader.__class__ = LateLoader
        return loader

    def _own_head(self, name: str, labels: list[Label]) -> Head:
        """Its classes keep the order of their indices, which the training batches hold."""
        if values := [label for label in labels if isinstance(label, float)]:
            return quantity_for(name, np.array(values))
        found = {str(label) for label in labels if label is not None}
        if not (names := self.class_names(name)) and not all(map(str.isdigit, found)):
            raise InputError("a DataModule's labels must be class indices or values, not names")
        return Choice(name, names or [str(index) for index in range(max(map(int, found)) + 1)])


def adapt(data: object) -> Any:
    """Whatever `data._target_` made, as one of our DataModules."""
    if isinstance(data, PhotoDataModule):
        return data
    if isinstance(data, LightningDataModule):
        return OwnDataModule(data)
    if isinstance(data, Dataset) or (isinstance(data, Sized) and hasattr(data, "__getitem__")):
        return DatasetDataModule(data)
    raise InputError(
        f"data._target_ must make a Dataset or a LightningDataModule, not {type(data)}"
    )


def are_pixels(images: Tensor) -> bool:
    """Resampling may overshoot a little."""
    return not images.is_floating_point() or bool(images.min() > -0.01 and images.max() < 1.01)


def _overrides(module: LightningDataModule, method: str) -> bool:
    return getattr(type(module), method) is not getattr(LightningDataModule, method)


def _pair(item: Any) -> tuple[Any, Any]:
    if not isinstance(item, list | tuple) or len(item) != 2:
        raise InputError("a data set must give pairs of an image and its label")
    return item[0], item[1]


def _pixels(image: Any) -> Any:
    """Anything that the image loader takes. A tensor is (3, height, width)."""
    if not isinstance(image, Tensor):
        return image
    if image.ndim != 3 or len(image) != 3:
        raise InputError(
            f"an image must have the shape (3, height, width), not {tuple(image.shape)}"
        )
    if not are_pixels(image):
        raise InputError(
            "images must be uint8, or floats from 0 to 1, so that the exported model gets "
            "the same: normalise them inside the network"
        )
    if image.is_floating_point():
        image = (image * 255).round().clamp(0, 255)
    return image.to(torch.uint8).permute(1, 2, 0).numpy()
