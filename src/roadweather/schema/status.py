"""How the cameras and sinks are now. The fleet writes this, and pages and sinks only read it."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from roadweather.schema.heads import Head
from roadweather.schema.prediction import Answer

type When = datetime | float
"""A time with a zone, or seconds from the start of a video file."""


def seconds_of(when: When | str) -> float:
    """Since 1970, or since the start of a video file."""
    moment = datetime.fromisoformat(when) if isinstance(when, str) else when
    return moment.timestamp() if isinstance(moment, datetime) else moment


@dataclass(slots=True)
class HeadStatus:
    head: Head
    state: str | None = None
    """None while it settles."""
    confidence: float | None = None
    since: When | None = None
    latest: Answer | None = None


@dataclass(slots=True)
class CameraStatus:
    name: str
    heads: dict[str, HeadStatus]
    """By the name that events give as `model`."""
    group: str | None = None
    lat: float | None = None
    lon: float | None = None
    is_live: bool = True
    has_ended: bool = False
    reason: str | None = None
    """Why there is no usable picture now. It holds no password."""
    picture: bytes | None = None
    """The latest one, cropped, as a small JPEG."""
    picture_time: When | None = None
    verdicts: int = 0
    events: deque[dict[str, Any]] = field(default_factory=lambda: deque(maxlen=20))


@dataclass
class FleetStatus:
    cameras: dict[str, CameraStatus] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """Such as a bad row of the camera list, or a camera whose task keeps failing."""


@dataclass(frozen=True)
class SinkStatus:
    name: str
    """Safe to show."""
    backlog: int
    problem: str | None = None
