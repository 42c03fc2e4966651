"""The variations of a training photo that the settings ask for."""

from numpy.random import Generator

from roadweather.data.augment import View, augment, resize
from roadweather.data.camera import camera_effects
from roadweather.data.fog import vary_fog
from roadweather.data.settings import Settings
from roadweather.media.images import Frame


def vary_view(frame: Frame, size: int, settings: Settings, rng: Generator) -> View:
    return augment(frame, size, settings.crop, rng) if settings.augment else resize(frame, size)


def vary_camera(frame: Frame, is_real_fog: bool, settings: Settings, rng: Generator) -> Frame:
    chance = settings.camera_effects
    if chance and is_real_fog and rng.random() < chance:
        frame = vary_fog(frame, rng)
    return camera_effects(frame, rng) if rng.random() < chance else frame
