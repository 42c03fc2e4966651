"""A user's photos with the heads of a trained model: `data=folder` under `recipe=finetune`."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from roadweather.data.base import Step
from roadweather.data.batches import UNKNOWN, Case, Example, Labels
from roadweather.data.folder import FolderDataModule
from roadweather.data.head_plan import UNNAMED, HeadPlan, named_head
from roadweather.data.labels import relabel
from roadweather.data.partition import Partition, carve
from roadweather.data.photos import Photo
from roadweather.data.reader import Reader
from roadweather.data.settings import FineTuningSettings
from roadweather.data.views import vary_camera, vary_view
from roadweather.media.label_table import column_names, plain
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError

log = logging.getLogger(__name__)
_LABEL_COLUMNS = (UNNAMED, "class", "condition")


class FineTuningDataModule(FolderDataModule):
    """The first epoch shows each photo as it is, and each later one a varied view of it."""

    settings_type = FineTuningSettings
    settings: FineTuningSettings

    def read(self, reader: Reader) -> tuple[Card, Partition]:
        settings = self.settings
        settings.refuse_unused("it is for recipe=retrain", "fog_twins", "backdrops")
        self.columns = settings.heads or self._find_columns(reader)
        photos, extras = self.read_photos(reader), reader.extras(self.columns)
        more = [photo for extra, part, _ in extras for photo in part if extra.label != UNKNOWN]
        self.plan = self._plan([*photos, *more])
        heads = self.plan.heads

        def by_head(photos: Sequence[Photo]) -> list[Photo]:
            return relabel(list(map(self._by_head, photos)), heads, settings.class_map)

        partition = self._carve(by_head(photos), reader)
        partition.calibrated = {head.name for head in heads} - self.plan.new
        extras = [(extra, list(map(self._by_head, part)), held) for extra, part, held in extras]
        partition.add_extras(extras, heads, settings)
        partition.add_barred(by_head(reader.barred), settings)
        for at, head in enumerate(heads):
            seen = {photo.labels[at] for photo in partition.train}
            if head.name in self.plan.new and (missing := {*getattr(head, "classes", ())} - seen):
                raise InputError(f"the class '{min(missing)}' has no training photos")
        card = Card(heads, settings.frame_size, settings.image_size)
        if settings.one_pass and card.grid > 1:
            card = replace(card, one_pass=True, block_size=settings.image_size // card.grid)
        return card, partition

    @property
    def steps_per_epoch(self) -> int:
        """With the last, short batch: each of a few photos counts."""
        return -(-len(self.partition.train) // self.photos_per_batch)

    def epoch_order(self, rng: Generator) -> np.ndarray:
        """The loss balances the classes."""
        return rng.permutation(len(self.partition.train))

    def training_batch(self, step: Step) -> tuple[np.ndarray, Labels]:
        seed, indices = step
        if seed[1] == 0:
            return self.scoring_batch([Case(self.partition.train[at]) for at in indices])
        return super().training_batch(step)

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        """Whole frames, which the model cuts into blocks as it does when it predicts."""
        frame = vary_view(photo.frame, self.settings.frame_size, self.settings, rng).pixels
        return [(vary_camera(frame, False, self.settings, rng), self.labels_of(photo))]

    def _carve(self, photos: list[Photo], reader: Reader) -> Partition:
        """A table whose rows all say `train`, as the wall's corrections do, is taken at its word.

        A new head still needs photos of its own to be calibrated on.
        """
        is_all_train = reader.root("weather4").is_file() and {p.split for p in photos} == {"train"}
        if not is_all_train or self.plan.new or self.settings.rules == 1:
            return carve(photos, self.settings, spare_cameras=True)
        reason = "every row's split is train"
        self.settings.refuse_unused(reason, "val_share", "test_share")
        log.warning("As %s, validation repeats the training photos.", reason)
        return Partition(photos, {"val": list(map(Case, photos))})

    def _find_columns(self, reader: Reader) -> list[str]:
        """Those that are named after heads, and a plain label column beside them."""
        settings = self.settings
        sources = (reader.root("weather4"), *(e.root for e in settings.extra if not e.label))
        if settings.rules == 1 or not sources[0].is_file():
            return []
        header = {
            plain(name): name
            for table in sources
            if table.is_file()
            for name in column_names(table)
        }
        named = [name for name in header.values() if named_head(settings.known_heads, name)]
        unnamed = [header[key] for key in _LABEL_COLUMNS if key in header]
        return [name for name in unnamed[:1] if name not in named] + named if named else []

    def _plan(self, photos: Sequence[Photo]) -> HeadPlan:
        settings = self.settings
        plan = HeadPlan(list(settings.known_heads), settings.class_map)
        if settings.first_head:
            plan.put_first(settings.first_head)
        names = self.columns or [UNNAMED]
        if not settings.heads and plain(names[0]) in _LABEL_COLUMNS:
            names = [UNNAMED, *names[1:]]
        learners = {}
        # Named columns first: a head that has its own is not replaced by another's classes.
        for at, name in sorted(enumerate(names), key=lambda pair: plain(pair[1]) == UNNAMED):
            labels = [photo.labels[at] for photo in photos if photo.labels[at] is not None]
            if labels or settings.heads:
                learners[at] = plan.add(at, name, labels, None if at else settings.classes)
        if 0 in learners and (settings.heads or names[0] == UNNAMED):
            first = learners[0][0]
            plan.put_first(first if first in plan.new else settings.first_head or first)
        return plan

    def _by_head(self, photo: Photo) -> Photo:
        found = (
            (photo.labels[at] for at in self.plan.taught.get(head.name, ()))
            for head in self.plan.heads
        )
        return photo.labelled(
            *(next((label for label in each if label is not None), None) for each in found)
        )
