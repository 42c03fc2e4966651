"""Generated scenes with three kinds of label, each of them missing for some: `data=scenes`."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from roadweather.data.augment import blend
from roadweather.data.base import PhotoDataModule
from roadweather.data.batches import Case, Example, as_labels
from roadweather.data.fog import fog_bank, foggy_blocks
from roadweather.data.labels import head_for
from roadweather.data.partition import Partition, carve
from roadweather.data.photos import Photo
from roadweather.data.reader import Reader
from roadweather.data.settings import SceneSettings
from roadweather.data.synthetic_fog import fog_head
from roadweather.data.views import vary_camera, vary_view
from roadweather.media.images import Frame
from roadweather.schema.card import Card
from roadweather.schema.heads import Quantity


class SceneDataModule(PhotoDataModule[SceneSettings]):
    """The heads `weather`, `fog` by block, and `density`: the share of light that fog scatters.

    A scene that was drawn foggy has no density. One that is given a fog bank here has no weather.
    """

    settings_type = SceneSettings

    def read(self, reader: Reader) -> tuple[Card, Partition]:
        settings, root = self.settings, reader.root("weather4")
        settings.refuse_unused("data=scenes makes its own labels", "extra", "class_map")
        photos = [
            p.labelled(p.label, *(("foggy", None) if p.label == "foggy" else ("clear", 0.0)))
            for p in reader.load(reader.samples(root), root)
        ]
        weather = head_for("weather", [photo.label for photo in photos], {})
        heads = [
            weather,
            fog_head(settings),
            Quantity("density", centre=0.2, spread=0.2, signed=False),
        ]
        partition = carve(photos, settings)
        partition.scored = {
            name: self.cases([case.photo for case in cases])
            for name, cases in partition.scored.items()
        }
        return Card(heads, settings.frame_size, settings.block_size, one_pass=True), partition

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        frame, to_frame = vary_view(photo.frame, self.card.input_size, self.settings, rng)
        labels = self.labels_of(photo)._replace(to_frame=to_frame)
        if photo.label != "foggy" and rng.random() < 0.5:
            frame, labels = self._bank(frame, rng)
        return [(vary_camera(frame, False, self.settings, rng), labels)]

    def render(self, case: Case) -> Example:
        if not case.variant:
            return super().render(case)
        return self._bank(case.photo.frame, np.random.default_rng(int(case.photo.digest, 16)))

    def cases(self, photos: Sequence[Photo]) -> list[Case]:
        return [*map(Case, photos), *(Case(p, "bank") for p in photos if p.label != "foggy")]

    def _bank(self, frame: Frame, rng: Generator) -> Example:
        cover = fog_bank(len(frame), rng)
        opacity = cover * np.float32(rng.uniform(0.5, 0.95))
        blocks = foggy_blocks(cover, self.card.grid)
        is_foggy = blocks.sum() >= fog_head(self.settings).quorum
        names = [None, "foggy" if is_foggy else "clear", float(opacity.mean())]
        labels = as_labels(self.card.heads, names)._replace(exact=True)
        labels.targets[1][:] = np.eye(2)[blocks]
        return blend(np.full_like(frame, rng.integers(170, 240)), frame, opacity), labels
