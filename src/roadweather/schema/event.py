"""A change of a camera's state."""

from dataclasses import dataclass
from typing import Any

NO_SIGNAL, UNCERTAIN = "no_signal", "uncertain"


@dataclass(frozen=True)
class Event:
    record: dict[str, Any]
    """The JSON line: `id`, `camera`, `model`, `time`, `previous`, `state`, `confidence`, ..."""
    picture: bytes | None
    """The JPEG that caused it."""
    is_live: bool
    """False for a video file or a replayed folder."""
