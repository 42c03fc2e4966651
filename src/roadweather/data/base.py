"""What all DataModules share: reading photos, and batches that depend only on seed and step."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.random import Generator
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, Sampler

from roadweather.core.errors import InputError
from roadweather.core.images import Frame
from roadweather.core.names import match_class
from roadweather.core.parallel import usable_cores
from roadweather.core.samples import Sample, read_samples
from roadweather.data import stand_in
from roadweather.data.augment import WHOLE, View, augment, resize
from roadweather.data.camera import camera_effects
from roadweather.data.fog import vary_fog
from roadweather.data.photos import Photo, content_hash, load_photos
from roadweather.data.scenes import demo_folder
from roadweather.data.settings import Settings, require_root
from roadweather.data.splits import follow_copies, hold_out

log = logging.getLogger(__name__)
UNKNOWN = "unknown"
SettingsType = TypeVar("SettingsType", bound=Settings)


class Case(NamedTuple):
    """One scored frame: a photo as it is, or with `whole` or `partial` synthetic fog."""

    photo: Photo
    label: int
    fog: str = ""


class Example(NamedTuple):
    """One training input. In a batch, each field has one more axis in front."""

    crop: Any
    """uint8 (size, size, 3)."""
    target: Any
    """Class probabilities (answers, classes)."""
    exact: Any = True
    """False when the label holds for the frame, but maybe not for each block."""
    taught: Any = -1
    """Its photo's row in the teacher's features, or -1 if they do not hold for this example."""
    to_frame: Any = WHOLE
    """Where the crop lies in its photo; see `View`."""


class PhotoData[SettingsType: Settings](LightningDataModule):
    """A subclass fills `classes`, `train` and `scored` in `read`, and makes examples of photos."""

    demo_subfolder: str
    classes: list[str]
    train: list[Photo]
    scored: dict[str, list[Case]]
    """`val` selects the checkpoint; each other set is scored under its name."""

    def __init__(self, settings: SettingsType, seed: int) -> None:
        super().__init__()
        self.settings, self.seed = settings, seed
        self.photos_per_batch = settings.batch_size
        self.unknown: list[Photo] = []
        self.teacher_rows: dict[str, int] = {}
        """By photo digest."""
        self._loaded: list[Photo] = []
        self.barred: list[Photo] = []
        """What `commercial_only` keeps out of training."""
        self.read(self._root())
        self._score_barred()
        if not self.scored.get("val"):
            raise InputError(f"{settings.root} has too few photos to set some aside for validation")
        self.scored = {name: self._limit(cases) for name, cases in self.scored.items() if cases}
        self.identity = {"name": settings.name or self._name(), "hash": content_hash(self._loaded)}

    def read(self, root: Path) -> None:
        raise NotImplementedError

    def card_fields(self) -> dict[str, Any]:
        """What the model card takes from the data."""
        raise NotImplementedError

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        raise NotImplementedError

    def render(self, case: Case) -> tuple[Frame, np.ndarray]:
        """A scored frame and the label of each block, the same every time."""
        return case.photo.frame, np.array([case.label])

    def training_cases(self, count: int) -> list[Case]:
        """Whole frames of training photos, as the deployed model would meet them."""
        order = np.random.default_rng(0).permutation(len(self.train))[:count]
        return [Case(self.train[at], 0) for at in order]

    def epoch_order(self, rng: Generator) -> np.ndarray:
        return rng.permutation(len(self.train))

    def load(self, samples: list[Sample], source: Path) -> list[Photo]:
        photos = load_photos(
            samples, source, self.settings.frame_size, self.settings.skip_unreadable
        )
        self._loaded += photos
        allowed = []
        for photo in photos:
            may_train = photo.split not in ("val", "test")
            if (
                self.settings.commercial_only
                and may_train
                and stand_in.is_non_commercial(photo.path)
            ):
                self.barred.append(photo)
            else:
                allowed.append(photo)
        return allowed

    def relabel(self, photos: Sequence[Photo]) -> list[Photo]:
        """Spell each photo's label as its class."""
        names = {
            label: match_class(label, self.classes, self.settings.class_map)
            for label in sorted({photo.label for photo in photos})
        }
        return [replace(photo, label=names[photo.label]) for photo in photos]

    def cases(self, photos: Sequence[Photo]) -> list[Case]:
        return [Case(photo, self.classes.index(photo.label)) for photo in photos]

    def add_extras(self, placed: Sequence[Photo]) -> None:
        """Add `data.extra` to training and validation, but no copy of a held-out photo."""
        for extra in self.settings.extra:
            samples = read_samples(extra.root, labelled=extra.label is None)
            samples = [
                replace(s, label=extra.label or s.label) for s in samples if s.split != "test"
            ]
            photos = follow_copies(self.load(samples, extra.root), placed)
            if extra.label != UNKNOWN:
                photos = self.relabel(photos)
            unplaced = [photo for photo in photos if photo.split is None]
            train, val = hold_out(unplaced, extra.val_share, self.settings.split_seed)
            self.train += (train + [p for p in photos if p.split == "train"]) * extra.repeat
            val += [photo for photo in photos if photo.split == "val"]
            if extra.label == UNKNOWN:
                self.unknown += val
            else:
                self.scored["val"] += self.cases(val)

    def vary_view(self, frame: Frame, size: int, rng: Generator) -> View:
        if self.settings.augment:
            return augment(frame, size, self.settings.crop, rng)
        return resize(frame, size)

    def vary_camera(self, frame: Frame, label: str, rng: Generator) -> Frame:
        """`label` is that of the photo as it was taken."""
        chance = self.settings.camera_effects
        if chance and label == "foggy" and rng.random() < chance:
            frame = vary_fog(frame, rng)
        return camera_effects(frame, rng) if rng.random() < chance else frame

    def target(self, label: str) -> np.ndarray:
        """(1, classes): all on the label's class, or spread evenly for an unknown photo."""
        if label not in self.classes:
            return np.full((1, len(self.classes)), 1 / len(self.classes), np.float32)
        return np.eye(len(self.classes), dtype=np.float32)[[self.classes.index(label)]]

    def training_batch(self, key: tuple[list[int], np.ndarray]) -> Example:
        seed, indices = key
        rng = np.random.default_rng(seed)
        examples = [example for at in indices for example in self.examples(self.train[at], rng)]
        return Example(*(np.stack(column) for column in zip(*examples, strict=True)))

    def scoring_batch(self, cases: Sequence[Case]) -> tuple[np.ndarray, ...]:
        """Frames (n, side, side, 3), labels (n,) and block labels (n, blocks)."""
        frames, blocks = zip(*map(self.render, cases), strict=True)
        return np.stack(frames), np.array([case.label for case in cases]), np.stack(blocks)

    def scoring_chunks(self, cases: Sequence[Case]) -> list[Sequence[Case]]:
        card = self.card_fields()
        answers = 1 if card.get("one_pass") else card.get("grid", 1) ** 2
        step = max(1, self.settings.batch_size // answers)
        return [cases[start : start + step] for start in range(0, len(cases), step)]

    def train_dataloader(self) -> DataLoader[Any]:
        return self._loader(self.training_batch, _Steps(self))

    def val_dataloader(self) -> DataLoader[Any]:
        # Under DDP every rank scores all of it, so that no padding bends the score.
        return self._loader(self.scoring_batch, self.scoring_chunks(self.scored["val"]))

    def _loader(self, make: Callable[[Any], Any], keys: Any) -> DataLoader[Any]:
        assert self.trainer is not None
        on_gpu = self.trainer.strategy.root_device.type == "cuda"
        workers = self.settings.workers
        if workers is None:  # on a CPU, workers would take the cores from the network
            workers = min(8, usable_cores() // self.trainer.num_devices) if on_gpu else 0
        return DataLoader(
            _Batches(make),
            batch_size=None,
            sampler=keys,
            num_workers=workers,
            persistent_workers=workers > 0,
            pin_memory=on_gpu,
            generator=torch.Generator(),  # leaves the generator that dropout uses alone
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "trainer": None}

    def _score_barred(self) -> None:
        """What may not be trained on shows how the model does on sources that it never saw."""
        barred = self.relabel(self.barred)
        self.scored["val_unseen"] = self.cases(barred)
        # Without its share of them, validation would be easier than the test set.
        settings = self.settings
        self.scored["val"] += self.cases(
            hold_out(barred, settings.val_share, settings.split_seed)[1]
        )

    def _root(self) -> Path:
        if self.settings.demo:
            return demo_folder(self.settings.scenes) / self.demo_subfolder
        return require_root(self.settings)

    def _name(self) -> str:
        if self.settings.demo:
            return "generated scenes"
        folder = self._root().resolve().name
        if stand_in.is_stand_in(photo.path for photo in self._loaded):
            return f"open stand-in ({folder})"
        is_weather4 = len(self._loaded) == 4983 and len(self.classes) == 4
        return "WeatherDataset-4" if is_weather4 else folder

    def _limit(self, cases: list[Case]) -> list[Case]:
        limit = self.settings.score_limit
        if limit is None or len(cases) <= limit:
            return cases
        by_label = sorted(cases, key=lambda case: case.label)
        return [by_label[at] for at in np.linspace(0, len(cases) - 1, limit).round().astype(int)]


class _Batches(Dataset[Any]):
    def __init__(self, make: Callable[[Any], Any]) -> None:
        self.make = make

    def __getitem__(self, key: Any) -> Any:
        return self.make(key)


class _Steps(Sampler[tuple[list[int], np.ndarray]]):
    """(seed, photo indices) of each step. Ranks share a batch, so its size stays the recipe's."""

    def __init__(self, data: PhotoData[Any]) -> None:
        self.data = data

    def __len__(self) -> int:
        return max(1, len(self.data.train) // self.data.photos_per_batch)

    def __iter__(self) -> Iterator[tuple[list[int], np.ndarray]]:
        # Asked of the trainer: on resuming, `set_epoch` would come after the first batches.
        trainer, size = self.data.trainer, self.data.photos_per_batch
        assert trainer is not None
        seed, rank = [self.data.seed, trainer.current_epoch], trainer.global_rank
        order = self.data.epoch_order(np.random.default_rng(seed))
        for step in range(len(self)):
            batch = order[step * size : (step + 1) * size]
            yield [*seed, step + 1, rank], batch[rank :: trainer.world_size]
