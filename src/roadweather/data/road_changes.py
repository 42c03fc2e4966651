"""Generated conditions for the road heads. Each says what it does to a frame's labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from roadweather.data import cards, fog, lens, precipitation
from roadweather.data.night import is_dark, light_lamps, nightfall
from roadweather.media.images import Frame
from roadweather.media.label_cells import Label

ROAD_REACH = 300.0
"""Metres to the far detail in the view of a typical road camera."""
_CONTRAST = 3.0  # the optical depth that leaves 5% of a contrast, which defines visibility
# Optical depths of the far detail. Between them lies haze, which may be called either.
_CLEAR_BELOW, _FOGGY_ABOVE, _FILLS_ABOVE = 0.35, 1.1, 3.0
_FOG_METRES = 1000


@dataclass
class Scene:
    frame: Frame
    labels: dict[str, Label]
    """By head. What is missing is unknown."""
    reach: float = ROAD_REACH
    is_road_camera: bool = True
    blocks: np.ndarray | None = field(default=None, init=False)
    """1 for each foggy block, where that is known."""

    @property
    def is_clear(self) -> bool:
        return self.labels.get("fog") == "clear" and self.labels.get("weather") in ("sunny", None)

    @property
    def is_dry_road(self) -> bool:
        return self.is_clear and self.is_road_camera and self.labels.get("surface") == "dry"

    @property
    def is_night(self) -> bool:
        light = self.labels.get("light")
        return light == "night" if light else is_dark(self.frame)

    def forget(self, *heads: str) -> None:
        self.labels |= dict.fromkeys(heads)


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _card(scene: Scene, rng: Generator) -> None:
    scene.frame = cards.draw_card(len(scene.frame), rng, scene.frame)
    scene.labels = {"view": "not_a_scene"}


def _obstruction(scene: Scene, rng: Generator) -> None:
    scene.frame, scene.labels = lens.obstruct(scene.frame, rng), {"view": "obstructed"}


def _fog(scene: Scene, rng: Generator) -> None:
    """From dense fog to faint haze, by Koschmieder's law. This gives visibility its scale."""
    depth = log_uniform(0.12, 12, rng)
    metres = _CONTRAST * scene.reach * log_uniform(0.6, 1.6, rng) / depth
    is_thick, is_night = depth > _FOGGY_ABOVE, scene.is_night
    if is_thick and not is_night:
        is_night = dusk(scene, rng)
    opacity = fog.opacity_at(depth * fog.distances(scene.frame, rng))
    scene.frame = fog.scatter(scene.frame, opacity, is_night, rng)
    scene.labels["visibility"] = metres
    if is_thick:
        scene.frame = light_lamps(scene.frame, is_night, rng)
    if is_thick and metres < _FOG_METRES:
        scene.labels |= {"weather": "foggy", "fog": "foggy"}
    elif depth > _CLEAR_BELOW:
        scene.forget("weather", "fog")
    if depth > _FILLS_ABOVE and metres < _FOG_METRES:
        scene.blocks = np.ones(9, int)
        scene.forget("surface")


def _bank(scene: Scene, rng: Generator) -> None:
    cover = fog.fog_bank(len(scene.frame), rng)
    scene.frame = fog.add_fog(scene.frame, "realistic", rng, cover)
    scene.blocks = fog.foggy_blocks(cover, 3)
    scene.forget("weather", "visibility", "surface")
    scene.labels["fog"] = "foggy" if scene.blocks.sum() > 1 else "clear"


def _rain(scene: Scene, rng: Generator) -> None:
    scene.frame = precipitation.wet_road(scene.frame, rng)
    _precipitate(scene, precipitation.add_rainfall, 0.3, rng)
    if rng.random() < 0.4:
        scene.frame = lens.add_drops(scene.frame, rng)
    scene.labels |= {"weather": "rainy", "surface": "wet"}


def _snow(scene: Scene, rng: Generator) -> None:
    if scene.is_night:  # the snow may be lit as by day
        scene.forget("light")
    is_covered = rng.random() < 0.4
    lay = precipitation.snow_cover if is_covered else precipitation.snowy_verges
    scene.frame = lay(scene.frame, rng)
    _precipitate(scene, precipitation.add_snowfall, 0.5, rng)
    scene.labels |= {"weather": "snowy", "surface": "snow" if is_covered else "wet"}


def _precipitate(
    scene: Scene, fall: Callable[[Frame, Generator], Frame], chance: float, rng: Generator
) -> None:
    """Rain and snow in the air dim the distance too, so haze alone must not mean fog."""
    depth = log_uniform(0.05, 1.2, rng)
    opacity = fog.opacity_at(depth * fog.distances(scene.frame, rng))
    scene.frame = fog.scatter(scene.frame, opacity, scene.is_night, rng)
    if rng.random() < chance:
        scene.frame = fall(scene.frame, rng)
    scene.forget("visibility", *["fog"] * (depth > _CLEAR_BELOW))


def dusk(scene: Scene, rng: Generator) -> bool:
    """Now and then turn a day into a night, and say whether it is dark."""
    frame, is_night = nightfall(scene.frame, rng)
    if frame is not scene.frame:
        scene.frame = frame
        scene.forget("light")  # it may pass for either
    return is_night


type _Change = tuple[Callable[[Scene, Generator], None], Callable[[Scene], bool]]
CHANGES: dict[str, _Change] = {
    "card": (_card, lambda _: True),
    "obstruction": (_obstruction, lambda scene: scene.labels.get("view") == "ok"),
    "fog": (_fog, lambda scene: scene.is_clear),
    "bank": (_bank, lambda scene: scene.is_clear),
    "rain": (_rain, lambda scene: scene.is_dry_road),
    "snow": (_snow, lambda scene: scene.is_dry_road),
}
"""By name: what makes the change, and whether it suits a scene."""
