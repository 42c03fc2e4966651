"""Frames for all the heads of `road`, with generated conditions: `data=road`, `data=cameras`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from roadweather.data import road_stand_in
from roadweather.data.augment import reframe
from roadweather.data.base import PhotoDataModule, Step
from roadweather.data.batches import Case, Example, Labels, as_labels, collate
from roadweather.data.camera import camera_effects, night
from roadweather.data.cards import add_caption
from roadweather.data.labels import relabel
from roadweather.data.lens import veil
from roadweather.data.night import light_lamps
from roadweather.data.partition import Partition, carve
from roadweather.data.photos import Photo
from roadweather.data.reader import Reader
from roadweather.data.road_changes import CHANGES, Scene, dusk, log_uniform
from roadweather.data.settings import RoadSettings
from roadweather.media.images import Frame
from roadweather.schema.card import Card
from roadweather.schema.road import HEADS

_NAMES = [head.name for head in HEADS]
_CAPTION, _NIGHT = 0.35, 0.06
# Where no sensor has said, these are the metres that a label stands for.
_LIKELY_METRES = {"sunny": (8000, 40000), "foggy": (60, 600)}


class RoadDataModule(PhotoDataModule[RoadSettings]):
    """The stand-in with its labels, or a user's frames, which a teacher must label."""

    settings_type = RoadSettings

    def read(self, reader: Reader) -> tuple[Card, Partition]:
        settings, root = self.settings, reader.root("weather4")
        self._variants: dict[tuple[int, int], Example] = {}
        settings.refuse_unused("these heads have their own labels", "extra", "class_map")
        if settings.stand_in:
            photos = reader.load(road_stand_in.samples(root), root)
            partition = carve(relabel(photos, HEADS, {}), settings)
            partition.train = [
                p for p in partition.train for _ in range(road_stand_in.repeats(p.path))
            ]
            partition.scored["val_unseen"] = list(map(Case, reader.barred))
        else:
            partition = carve(reader.unlabelled(root, len(HEADS)), settings)
        partition.scored["val"] = self.cases([case.photo for case in partition.scored["val"]])
        return Card(list(HEADS), settings.frame_size, settings.block_size, True), partition

    @property
    def frames_recur(self) -> bool:
        return self.settings.variants is not None

    def training_batch(self, step: Step) -> tuple[np.ndarray, Labels]:
        if not (variants := self.settings.variants):
            return super().training_batch(step)
        seed, indices = step
        rng, count = np.random.default_rng(seed), int(self.settings.fresh * len(indices))
        fresh = [self.examples(self.partition.train[at], rng)[0] for at in indices[:count]]
        recurring = [
            self._variant(at, (seed[1] + at) % variants) for at in map(int, indices[count:])
        ]
        return collate([*fresh, *recurring])

    def _variant(self, at: int, number: int) -> Example:
        """The same under any seed, so that runs share its features. Drawing it again is slow."""
        if (key := (at, number)) not in self._variants:
            rng = np.random.default_rng(key)
            ((frame, labels),) = self.examples(self.partition.train[at], rng)
            self._variants[key] = frame, labels._replace(taught=at)
        return self._variants[key]

    def examples(self, photo: Photo, rng: Generator) -> list[Example]:
        """At the frame's size, so that a teacher sees as much as it does of a real frame."""
        settings = self.settings
        frame = reframe(photo.frame, settings.crop, rng) if settings.augment else photo.frame
        scene = self._scene(photo, frame)
        if metres := _LIKELY_METRES.get(str(scene.labels["weather"])):
            scene.labels["visibility"] = scene.labels["visibility"] or log_uniform(*metres, rng)
        if scene.labels["fog"] == "foggy":  # web photos of fog seldom show the night, or any lamp
            is_night = dusk(scene, rng)
            scene.frame = light_lamps(scene.frame, is_night, rng)
        chances = settings.changes.model_dump()
        drawn = np.searchsorted(np.cumsum(list(chances.values())), rng.random(), "right")
        if drawn < len(chances):
            _change(scene, list(chances)[drawn], rng)
        # By night, a veil looks just like fog.
        is_clear_day = scene.labels.get("fog") == "clear" and not scene.is_night
        if is_clear_day and rng.random() < settings.veil:
            scene.frame = veil(scene.frame, rng)
        if rng.random() < settings.camera_effects:
            _through_a_camera(scene, rng)
        return [_example(scene)]

    def render(self, case: Case) -> Example:
        scene = self._scene(case.photo, case.photo.frame)
        if case.variant:
            _change(scene, case.variant, np.random.default_rng(int(case.photo.digest, 16)))
            # What is made up validates only the heads that real frames cannot.
            kept = ("view", "visibility")
            scene.forget(*(name for name in _NAMES if name not in kept))
        return _example(scene)

    def cases(self, photos: Sequence[Photo]) -> list[Case]:
        made_up = {"card": photos[::16], "obstruction": photos[1::16], "fog": photos[2::8]}
        variants = [Case(photo, name) for name, some in made_up.items() for photo in some]
        return [*map(Case, photos), *variants]

    def _scene(self, photo: Photo, frame: Frame) -> Scene:
        scene = Scene(frame, dict(zip(_NAMES, photo.labels, strict=True)))
        if not self.settings.stand_in:
            return scene
        is_road_camera = road_stand_in.is_road_camera(photo.path)
        return replace(scene, reach=road_stand_in.reach(photo.path), is_road_camera=is_road_camera)


def _change(scene: Scene, name: str, rng: Generator) -> None:
    apply, suits = CHANGES[name]
    if suits(scene):
        apply(scene, rng)


def _through_a_camera(scene: Scene, rng: Generator) -> None:
    if rng.random() < _NIGHT:
        scene.frame = night(scene.frame, rng)
        scene.forget("light")
    if rng.random() < _CAPTION:
        scene.frame = add_caption(scene.frame, rng)
    scene.frame = camera_effects(scene.frame, rng, may_darken=False)


def _example(scene: Scene) -> Example:
    labels = as_labels(HEADS, [scene.labels.get(name) for name in _NAMES])
    if scene.blocks is not None and scene.labels.get("fog"):
        labels.targets[_NAMES.index("fog")][:] = np.eye(2)[scene.blocks]
        labels = labels._replace(exact=True)
    return scene.frame, labels
