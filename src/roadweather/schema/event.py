"""A change of a camera's state."""

from dataclasses import dataclass
from typing import Any

from PIL import Image


@dataclass(frozen=True)
class Event:
    record: dict[str, Any]
    """The JSON line."""
    image: Image.Image | None
