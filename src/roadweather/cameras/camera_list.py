"""Cameras from a command's arguments, and from the lists that these name."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roadweather.cameras.camera import Camera, Settings
from roadweather.cameras.list_entry import Entry, make_camera
from roadweather.cameras.list_names import named_apart
from roadweather.cameras.list_table import read_geojson, read_table
from roadweather.cameras.list_yaml import read_yaml
from roadweather.schema.errors import InputError, checking, explain
from roadweather.schema.secrets import public_name

_YAML, _JSON = (".yaml", ".yml"), (".geojson", ".json")
_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".ods")


@dataclass
class CameraList:
    cameras: list[Camera] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """One line for each row that was left out."""
    alerts: list[dict[str, Any]] = field(default_factory=list)
    """The rules as they were written, with text for values."""
    files: list[Path] = field(default_factory=list)


def read_cameras(sources: Sequence[str], defaults: dict[str, Any]) -> CameraList:
    """Each source is a URL, a video, a picture, a folder, or a list of cameras.

    A bad row of a list is left out and named. A bad argument, default or file is an `InputError`.
    """
    defaults = {key: value for key, value in defaults.items() if value is not None}
    try:
        with checking("", secret=True):
            Settings(**defaults)
    except InputError as error:
        raise InputError(f"--{error}") from None
    result, listed = CameraList(), []
    for source in sources:
        if not _is_list(source):
            entry = Entry("", {"source": source})
            listed.append((entry, make_camera(entry, Path(), defaults)))
            continue
        result.files.append(file := Path(source))
        for entry in _entries(file, result.alerts):
            try:
                listed.append((entry, make_camera(entry, file.parent, defaults)))
            except InputError as error:
                result.problems.append(explain(error))
    if sources and not listed:
        if not result.problems:
            raise InputError(f"{', '.join(map(str, result.files))}: no cameras are listed")
        others = len(result.problems) - 1
        raise InputError(
            result.problems[0] + f" (and {others} more: no row is usable)" * (others > 0)
        )
    result.cameras = list(named_apart(listed))
    return result


def _is_list(source: str) -> bool:
    if not source.lower().endswith(_YAML + _JSON + _TABLES) or Path(source).is_dir():
        return False
    if "://" in source and source.lower().endswith((".csv", ".xlsx", ".geojson")):
        raise InputError(f"{public_name(source)} is a list: download it, and name the file")
    return "://" not in source


def _entries(file: Path, alerts: list[dict[str, Any]]) -> Iterable[Entry]:
    """A YAML file's rules are added to `alerts`."""
    try:
        if file.suffix.lower() not in _YAML:
            return list(read_geojson(file) if file.suffix.lower() in _JSON else read_table(file))
        entries, rules = read_yaml(file)
    except OSError as error:
        raise InputError(f"{public_name(str(file))}: {error.strerror}") from None
    alerts += rules
    return entries
