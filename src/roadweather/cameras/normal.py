"""What is normal for one camera: its view, and how foggy that looks to each model."""

import hashlib
import logging
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np

from roadweather.cameras.camera import Camera
from roadweather.cameras.outline import Outline
from roadweather.inference.baseline import CameraBaseline
from roadweather.inference.predictor import Outputs
from roadweather.inference.runtime import Runtime
from roadweather.schema.errors import InputError
from roadweather.schema.secrets import masked
from roadweather.schema.text import printable

log = logging.getLogger(__name__)


class Normal:
    """A baseline for each model that knows fog. They hold for one view, and go with it."""

    def __init__(self, camera: Camera, runtimes: Iterable[Runtime]) -> None:
        self._camera, self._outline = camera, Outline()
        self._baselines: dict[Runtime, CameraBaseline] = {}
        self._lock = threading.Lock()  # it may be stored while a worker updates it
        for runtime in runtimes if camera.baseline else ():
            with suppress(InputError):  # a model that has no fog to correct
                self._baselines[runtime] = CameraBaseline(runtime.card.heads)

    def correct(
        self, runtime: Runtime, frame: np.ndarray, outputs: Outputs, time: datetime
    ) -> Outputs:
        if runtime not in self._baselines:
            return outputs
        with self._lock:
            shows_view = self._baselines[runtime].shows_view(outputs)
            if shows_view and self._outline.has_moved(frame, time.timestamp()):
                log.info(
                    "%s: the view changed; its baseline starts anew", printable(self._camera.name)
                )
                self._baselines = {
                    each: CameraBaseline(each.card.heads) for each in self._baselines
                }
            return self._baselines[runtime].update(time, outputs)

    def to_dict(self) -> dict[str, Any]:
        with self._lock:
            by_model = {key.digest: baseline.to_dict() for key, baseline in self._baselines.items()}
            return {"view": self._view, "outline": self._outline.to_dict(), "baselines": by_model}

    def restore(self, stored: dict[str, Any]) -> None:
        """Takes what is of this source, this crop and these model files."""
        if stored["view"] != self._view:
            return
        self._outline = Outline.from_dict(stored["outline"])
        for runtime in self._baselines:
            if kept := stored["baselines"].get(runtime.digest):
                self._baselines[runtime] = CameraBaseline.from_dict(kept, runtime.card.heads)

    @property
    def _view(self) -> str:
        """A new password leaves it as it is, and cannot be guessed from it."""
        source = self._camera.source.get_secret_value()
        place = masked(source) if self._camera.kind == "url" else source
        return hashlib.sha256(ascii((place, self._camera.crop)).encode()).hexdigest()[:16]
