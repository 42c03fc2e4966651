"""Reading a data set's photos, and naming what was read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from roadweather.data import stand_in
from roadweather.data.photos import Photo, content_hash, load_photos
from roadweather.data.scenes import demo_folder
from roadweather.data.settings import Extra, Settings, require_root
from roadweather.media.label_cells import Label
from roadweather.media.label_table import Wanted
from roadweather.media.samples import Sample, read_samples
from roadweather.schema.card import Card
from roadweather.schema.names import normalise


class Reader:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.loaded: list[Photo] = []
        self.barred: list[Photo] = []
        """What `commercial_only` keeps out of training."""
        self.source = ""

    def root(self, demo_subfolder: str) -> Path:
        settings = self.settings
        root = (
            demo_folder(settings.scenes) / demo_subfolder
            if settings.demo
            else require_root(settings)
        )
        self.source = root.resolve().name
        return root

    def samples(
        self,
        source: Path,
        columns: Sequence[str] | None = (),
        group_level: int | None = None,
        classes: Sequence[str] = (),
    ) -> list[Sample]:
        """With `columns` None, no labels are needed."""
        wanted = Wanted(columns, required=columns is not None, lenient=self.settings.rules == 1)
        named = {*map(normalise, classes), *self.settings.class_map}
        return read_samples(source, group_level, wanted, named)

    def load(self, samples: list[Sample], source: Path, labelled: bool = True) -> list[Photo]:
        settings, allowed = self.settings, []
        size, skip = settings.frame_size, settings.skip_unreadable
        for photo in load_photos(samples, source, size, skip, labelled):
            self.loaded.append(photo)
            may_train = photo.split not in ("val", "test")
            if settings.commercial_only and may_train and stand_in.is_non_commercial(photo.path):
                self.barred.append(photo)
            else:
                allowed.append(photo)
        return allowed

    def extras(self, columns: Sequence[str] = ()) -> list[tuple[Extra, list[Photo], set[str]]]:
        """The photos of each `data.extra`, and the groups that it keeps for testing."""
        sets = []
        for extra in self.settings.extra:
            samples = self.samples(extra.root, None if extra.label else columns)
            if extra.label or extra.root.is_dir():  # one label: that of the first head
                missing = [None] * (len(columns) - 1)
                samples = [s.labelled(extra.label or s.label, *missing) for s in samples]
            if extra.root.is_dir() and self.settings.rules > 1:
                samples = self._with_known_cameras(samples, extra.root)
            tested = {s.group for s in samples if s.split == "test" and s.group}
            photos = self.load([s for s in samples if s.split != "test"], extra.root)
            sets.append((extra, photos, tested))
        return sets

    def unlabelled(self, root: Path, heads: int) -> list[Photo]:
        """The frames in a folder or table, whatever labels they may have."""
        samples = self.samples(root, None)
        if root.is_dir():  # the folders that would name classes name cameras here
            samples = [replace(s, group=s.group or _as_name(s.label)) for s in samples]
            samples = self._with_known_cameras(samples, root)
        return self.load([s.labelled(*[None] * heads) for s in samples], root, labelled=False)

    def _with_known_cameras(self, samples: list[Sample], root: Path) -> list[Sample]:
        """A folder that is named after a camera holds its frames, at whichever level."""
        cameras = {photo.camera for photo in self.loaded if photo.group}

        def camera_of(sample: Sample) -> str | None:
            folders = map(normalise, sample.path.relative_to(root.parent).parts[:-1])
            return next((name for name in folders if name in cameras), sample.group)

        return (
            [replace(sample, group=camera_of(sample)) for sample in samples] if cameras else samples
        )

    def identity(self, card: Card) -> dict[str, str]:
        found = {label for photo in self.loaded for label in photo.labels}
        if unused := sorted(self.settings.class_map.keys() - found):
            self.settings.refuse_unused(f"no photo has the label '{unused[0]}'", "class_map")
        return {"name": self.settings.name or self._name(card), "hash": content_hash(self.loaded)}

    def _name(self, card: Card) -> str:
        if self.settings.demo:
            return "generated scenes"
        if stand_in.is_stand_in(photo.path for photo in self.loaded):
            return f"open stand-in ({self.source})"
        is_weather4 = len(self.loaded) == 4983 and len(card.classes) == 4
        return "WeatherDataset-4" if is_weather4 else self.source


def _as_name(label: Label) -> str | None:
    return None if label is None else str(label)
