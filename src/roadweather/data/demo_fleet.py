"""Generated cameras for `roadweather demo`. Their weather is a function of time."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from roadweather.data.fog import smooth_noise
from roadweather.data.scenes import draw_scene
from roadweather.media.drawing import jpeg_bytes

CYCLE_SECONDS = 120.0
"""After this time the fog and the outage repeat."""
_FOG_SECONDS, _FOG_FADE = 55.0, 8.0
_OUTAGE = (15.0, 95.0)
_WIDTH, _HEIGHT = 640, 360
_AIRLIGHT = np.array([200, 203, 207], np.float32)


@dataclass(frozen=True)
class DemoCamera:
    name: str
    group: str
    lat: float
    lon: float
    seed: int
    weather: str = "sunny"
    fog_from: float | None = None
    """The second of the cycle at which fog arrives."""
    dies: bool = False

    def picture(self, seconds: float) -> bytes | None:
        """A JPEG, this long after the start, or None while the camera is dead."""
        if self.dies and _OUTAGE[0] <= seconds % CYCLE_SECONDS < _OUTAGE[1]:
            return None
        rows = np.linspace(0, 1, _HEIGHT, dtype=np.float32)[:, None, None]
        distance = np.minimum(0.2 / np.maximum(rows - 0.4, 0.01), 1)
        seen = np.exp(-2.3 * self._fog(seconds) * distance)
        # Without a sensor's noise, the camera would count as frozen.
        rng = np.random.default_rng([self.seed, int(seconds * 1000)])
        noise = rng.integers(-4, 5, (_HEIGHT, _WIDTH, 1), np.int8)
        frame = self._scene * seen + _AIRLIGHT * (1 - seen) + noise
        return jpeg_bytes(Image.fromarray(frame.clip(0, 255).astype(np.uint8)))

    def _fog(self, seconds: float) -> float:
        """From 0 to 1."""
        into = math.inf if self.fog_from is None else (seconds - self.fog_from) % CYCLE_SECONDS
        return min(1, max(0, min(into, _FOG_SECONDS - into) / _FOG_FADE))

    @cached_property
    def _scene(self) -> np.ndarray:
        rng = np.random.default_rng(self.seed)
        frame = draw_scene(self.weather, rng, _WIDTH)
        # Smooth ground looks a little like fog, so it gets some grain.
        grain = sum(smooth_noise(_WIDTH, cells, rng) for cells in (24, 80, 200))
        is_low = np.arange(_WIDTH)[:, None] > 0.56 * _WIDTH
        is_ground = is_low | (frame[..., 1] > frame[..., 2])
        strength = 0.07 if self.weather == "sunny" else 0.02
        frame = (frame * (1 + strength * grain * is_ground)[..., None]).clip(0, 255)
        return cv2.resize(frame.astype(np.uint8), (_WIDTH, _HEIGHT), interpolation=cv2.INTER_AREA)


# The seeds are of scenes that `road` is sure about. Fog drifts up the valley, camera by camera.
CAMERAS = [
    DemoCamera("Ferry Landing", "Valley Road", 61.02, 9.02, 0, fog_from=-25),
    DemoCamera("Mill Bridge", "Valley Road", 61.08, 9.13, 2, fog_from=5),
    DemoCamera("Alder Marsh", "Valley Road", 61.15, 9.20, 7, fog_from=30),
    DemoCamera("Long Meadow", "Valley Road", 61.22, 9.24, 12, fog_from=55),
    DemoCamera("Sawmill Bend", "Valley Road", 61.29, 9.33, 20, fog_from=80),
    DemoCamera("Upper Falls", "Valley Road", 61.36, 9.38, 15),
    DemoCamera("Pass Foot", "Mountain Pass", 61.43, 9.30, 17),
    DemoCamera("Tunnel South", "Mountain Pass", 61.50, 9.21, 18, dies=True),
    DemoCamera("Summit", "Mountain Pass", 61.57, 9.12, 1, "snowy"),
    DemoCamera("Tunnel North", "Mountain Pass", 61.64, 9.17, 25),
    DemoCamera("Harbour", "Lake Road", 60.92, 8.86, 7, "rainy"),
    DemoCamera("Boathouse", "Lake Road", 60.99, 8.74, 27),
    DemoCamera("Pine Point", "Lake Road", 61.09, 8.69, 4),
    DemoCamera("North Shore", "Lake Road", 61.19, 8.74, 29),
    DemoCamera("Quarry", "Motorway", 60.95, 9.20, 5),
    DemoCamera("Junction 4", "Motorway", 60.89, 9.36, 37),
]
