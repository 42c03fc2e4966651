"""What a source tells about its camera."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from PIL import Image

from roadweather.schema.status import When


@dataclass(frozen=True)
class Picture:
    """A picture that the camera has not given before.

    `load` is for a worker thread and may raise InputError. It gives the whole picture, reduced
    unless the camera has a crop, and works until the feed is asked for its next reading.
    `time` is the picture's own where known, else its arrival.
    """

    load: Callable[[], Image.Image]
    time: When
    is_video: bool = False


@dataclass(frozen=True)
class Unchanged:
    """The camera answered, with the picture that it has shown `since` then."""

    since: datetime


@dataclass(frozen=True)
class Trouble:
    """The camera gives no picture. `reason` is in plain words and holds no part of a URL."""

    reason: str


type Reading = Picture | Unchanged | Trouble
