"""What all DataModules share: batches that depend only on the seed, the epoch and the step."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import batched
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader

from roadweather.data.batches import Case, Example, Labels, as_labels, collate
from roadweather.data.loaders import Batches, Keys, loader
from roadweather.data.partition import Partition
from roadweather.data.photos import Photo
from roadweather.data.reader import Reader
from roadweather.data.settings import Settings
from roadweather.data.splits import follow
from roadweather.schema.card import Card
from roadweather.schema.errors import checking

type Step = tuple[list[int], np.ndarray]
"""The seed of a training batch, whose second number is the epoch, and the indices of its photos."""


class PhotoDataModule[Kind: Settings](LightningDataModule):
    """A subclass reads its photos into a partition, and makes training examples of them."""

    settings_type: ClassVar[type[Settings]]
    settings: Kind
    card: Card
    """The heads and sizes that a model needs for this data, and the data's name and hash."""

    def __init__(
        self,
        root: str | os.PathLike[str] | None = None,
        *,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        """`settings` are the keys of conf/data. `seed` defaults to that of `seed_everything`."""
        super().__init__()
        settings |= {"root": root} if root else {}
        with checking("data"):
            self.settings = self.settings_type(**settings)  # type: ignore[assignment]
        self.seed, self.batch_size = seed, self.settings.batch_size
        self.teacher_rows: dict[str, int] = {}
        self.teacher_targets: dict[str, np.ndarray] = {}
        """By photo digest: its row in the teacher's features, and its softened label."""
        self._passes = 0
        reader = Reader(self.settings)
        self.card, self.partition = self.read(reader)
        if self.settings.unlabelled:
            frames = reader.unlabelled(self.settings.unlabelled, len(self.card.heads))
            frames = follow(frames, self.partition.placed())  # a held-out camera stays held out
            self.partition.train += [p for p in frames if p.split in (None, "train")]
        self.partition.finish(self.settings, self.card.heads)
        self.card.dataset.update(reader.identity(self.card))
        if self.partition.needs_labelling:
            self.card.dataset["name"] += ", model-labelled"

    def read(self, reader: Reader) -> tuple[Card, Partition]:
        raise NotImplementedError

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        """Training inputs of the network's size."""
        raise NotImplementedError

    def render(self, case: Case) -> Example:
        """A scored frame, the same every time."""
        return case.photo.frame, as_labels(self.card.heads, case.photo.labels)

    def cases(self, photos: Sequence[Photo]) -> list[Case]:
        """Whole frames of these photos, as the deployed model would meet them."""
        return [Case(photo) for photo in photos]

    def epoch_order(self, rng: Generator) -> np.ndarray:
        return rng.permutation(len(self.partition.train))

    @property
    def classes(self) -> list[str]:
        """Of the first head."""
        return self.card.classes

    @property
    def photos_per_batch(self) -> int:
        return self.batch_size

    @property
    def steps_per_epoch(self) -> int:
        return max(1, len(self.partition.train) // self.photos_per_batch)

    @property
    def frames_recur(self) -> bool:
        """Whether later epochs show the very same training frames again."""
        return False

    def labels_of(self, photo: Photo) -> Labels:
        """For training, with what the teacher adds."""
        labels = as_labels(self.card.heads, photo.labels)
        first = self.teacher_targets.get(photo.digest, labels.targets[0])
        taught = self.teacher_rows.get(photo.digest, -1)
        return labels._replace(targets=[first, *labels.targets[1:]], taught=taught)

    def training_batch(self, step: Step) -> tuple[np.ndarray, Labels]:
        seed, indices = step
        rng, photos = np.random.default_rng(seed), self.partition.train
        return collate([example for at in indices for example in self.examples(photos[at], rng)])

    def scoring_batch(self, cases: Sequence[Case]) -> tuple[np.ndarray, Labels]:
        return collate([self.render(case) for case in cases])

    def train_dataloader(self) -> DataLoader[Any]:
        count = len(self.partition.train)
        steps = self.steps_per_epoch
        if getattr(self.trainer, "overfit_batches", 0):
            return self._counted(self.training_batch, list(self._steps(steps)))
        keys = Keys(partial(self._steps, steps), steps)
        return loader(
            Batches(self.training_batch, count), keys, self.settings.workers, self.trainer
        )

    def val_dataloader(self) -> DataLoader[Any]:
        return self.scoring_loader(self.partition.scored["val"])

    def test_dataloader(self) -> DataLoader[Any]:
        return self.scoring_loader(self.partition.scored.get("test", []))

    def predict_dataloader(self) -> DataLoader[Any]:
        return self.test_dataloader()

    def scoring_loader(self, cases: Sequence[Case]) -> DataLoader[Any]:
        """Under DDP every rank gets all of them, so that no padding bends a score."""
        inputs = 1 if self.card.one_pass else self.card.grid**2
        chunks = list(batched(cases, max(1, self.batch_size // inputs), strict=False))
        return self._counted(self.scoring_batch, chunks)

    def _counted(self, make: Any, keys: list[Any]) -> DataLoader[Any]:
        is_shared = self.trainer is not None and self.trainer.world_size > 1
        numbers = Keys(partial(range, len(keys)), len(keys)) if is_shared else None
        batches = Batches(partial(_at, make, keys), len(keys))
        return loader(batches, numbers, self.settings.workers, self.trainer)

    def _steps(self, count: int) -> Iterator[Step]:
        """Ranks share a batch, so its size stays the recipe's."""
        epoch, rank, ranks = self._passes, 0, 1
        if trainer := self.trainer:
            epoch, rank, ranks = trainer.current_epoch, trainer.global_rank, trainer.world_size
        self._passes += 1
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0)) if self.seed is None else self.seed
        order, size = self.epoch_order(np.random.default_rng([seed, epoch])), self.photos_per_batch
        for step in range(count):
            yield [seed, epoch, step + 1, rank], order[step * size : (step + 1) * size][rank::ranks]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "trainer": None}


def _at(make: Any, keys: list[Any], number: int) -> Any:
    return make(keys[number])
