"""The stand-in's photos with a label for each head of `road`; docs/data.md says whose they are."""

import csv
import lzma
from pathlib import Path

from roadweather.data.road_changes import ROAD_REACH
from roadweather.media.samples import Sample
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Quantity
from roadweather.schema.road import HEADS

_ROAD_CAMERAS = {"lake_county", "new_york", "christchurch", "opentrafficcam", "cctv", "cctv_night"}
_LANDSCAPE_REACH = {"valley": 3000.0, "vancouver": 3000.0, "amos": 1000.0}


def samples(root: Path) -> list[Sample]:
    with lzma.open(Path(__file__).with_suffix(".csv.xz"), "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    if missing := sorted(
        f for f in {Path(row["path"]).parent for row in rows} if not (root / f).is_dir()
    ):
        raise InputError(f"{root} lacks {missing[0]}: get the open stand-in with `make data`")
    kinds = {head.name: float if isinstance(head, Quantity) else str for head in HEADS}
    return [
        Sample(
            root / row["path"],
            tuple(kind(row[name]) if row[name] else None for name, kind in kinds.items()),
            row["split"],
            row["camera"] or None,
        )
        for row in rows
    ]


def is_road_camera(path: Path) -> bool:
    return path.parent.name in _ROAD_CAMERAS


def reach(path: Path) -> float:
    """Roughly how many metres away the far detail is."""
    return _LANDSCAPE_REACH.get(path.parent.name, ROAD_REACH)


def repeats(path: Path) -> int:
    """How often an epoch shows a photo. Few are of road cameras, and fewer of rooms."""
    return 4 if path.parent.name == "indoor" else 2 if is_road_camera(path) else 1
