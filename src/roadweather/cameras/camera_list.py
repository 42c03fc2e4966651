"""Cameras from arguments or a YAML file. A source is a secret, since URLs hold passwords."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from roadweather.cameras.camera import Camera
from roadweather.schema.errors import InputError, checking
from roadweather.schema.secrets import public_name

_MAX_FILE_BYTES = 2**20


@dataclass
class CameraList:
    cameras: list[Camera] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    alerts: list[dict[str, Any]] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)


def read_cameras(sources: Sequence[str], defaults: dict[str, Any]) -> CameraList:
    """Each source is a video file, a URL, or a YAML file of named cameras."""
    entries = []
    for source in sources:
        if "://" not in source and source.lower().endswith((".yaml", ".yml")):
            entries += _read_file(Path(source))
        else:
            entries.append({"name": public_name(source), "source": source})
    cameras, seen = [], Counter[str]()
    for entry in entries:
        name = str(entry["name"])
        seen[name] += 1
        name += f" #{seen[name]}" * (seen[name] > 1)
        with checking(f"camera {name}", secret=True):
            cameras.append(Camera(**{**defaults, **entry, "name": name}))
        source = cameras[-1].source.get_secret_value()
        if not cameras[-1].is_live and not Path(source).exists():
            raise InputError(f"camera {name}: the source is neither a URL nor a video file")
    return CameraList(cameras, files=[Path(s) for s in sources if s.endswith(".yaml")])


class _TextLoader(yaml.BaseLoader):
    """Reads every value as text, so that a camera named `NO` or `010` keeps its name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise InputError(
                    f"line {key.start_mark.line + 1} repeats '{public_name(str(key.value))}'"
                )
            seen.add(str(key.value))
        mapping = super().construct_mapping(node, deep)
        return {**mapping.pop("<<", {}), **mapping}


def _read_file(file: Path) -> list[dict[str, Any]]:
    if file.stat().st_size > _MAX_FILE_BYTES:
        raise InputError(f"{file} is larger than the limit of 1 MB")
    try:
        content = yaml.load(file.read_bytes(), _TextLoader)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    except yaml.MarkedYAMLError as error:  # its own text would quote the line, password and all
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(
            f"{file}, line {line}: not valid YAML; check the indentation (no tabs) and quotes"
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{file} is not UTF-8 text: save it as UTF-8") from None

    listed = _tidy(content).get("cameras", content) if isinstance(content, dict) else content
    if isinstance(listed, dict):
        listed = [
            {**(entry if isinstance(entry, dict) else {"source": entry}), "name": name}
            for name, entry in listed.items()
        ]
    if (
        not listed
        or not isinstance(listed, list)
        or not all(isinstance(entry, dict) for entry in listed)
    ):
        raise InputError(f"{file} needs `cameras:`, and under it `NAME: {{source: URL}}` for each")
    if isinstance(content, dict) and "cameras" in _tidy(content) and len(content) > 1:
        raise InputError(f"{file} has entries beside `cameras:`; indent them under a camera")
    return [_entry(file, _tidy(entry)) for entry in listed]


def _tidy(mapping: dict[str, Any]) -> dict[str, Any]:
    return {
        key.strip().lower(): value
        for key, value in mapping.items()
        if value not in ("", "null", "~")
    }


def _entry(file: Path, entry: dict[str, Any]) -> dict[str, Any]:
    if "url" in entry and "source" not in entry:
        entry["source"] = entry.pop("url")
    source = str(entry.get("source", "")).strip()
    if source and "://" not in source:
        entry["source"] = str(file.parent / source.replace("\\", "/"))
    return {"name": public_name(source), **entry}
