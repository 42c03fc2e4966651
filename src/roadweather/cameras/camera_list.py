"""Cameras from arguments or a YAML file. A source is a secret, since URLs hold passwords."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    model_validator,
)

from roadweather.schema.errors import InputError, checking

Fraction = Annotated[float, Field(ge=0, le=1)]
_MAX_FILE_BYTES = 2**20


class Camera(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    name: str
    source: SecretStr
    crop: tuple[Fraction, Fraction, Fraction, Fraction] | None = None
    """Left, top, right and bottom, as shares of the frame."""
    every: PositiveFloat = 1.0
    """Seconds between verdicts."""
    hold: Annotated[float, Field(ge=0)] = 7.0
    """Seconds over which verdicts must agree before the state changes."""
    frozen_after: PositiveFloat | None = None
    min_confidence: Fraction | None = None
    quorum: PositiveInt | None = None

    @model_validator(mode="after")
    def _check_crop(self) -> Self:
        if self.crop and (self.crop[0] >= self.crop[2] or self.crop[1] >= self.crop[3]):
            raise ValueError("crop must be [left, top, right, bottom] with some area")
        return self

    @property
    def is_live(self) -> bool:
        return "://" in self.source.get_secret_value()


def public_name(source: str) -> str:
    """`source` without the user, the query, or a path that may hold a password."""
    scheme, separator, rest = (
        source.rpartition("://") if source.count("://") == 1 else source.partition("://")
    )
    if not separator:
        return source if Path(source).exists() else source.rpartition("@")[2]
    address, _, query = rest.partition("?")
    if "@" in query:  # either a password with `?`, or a query with `@`: both sides may be secret
        return f"{scheme}://camera"
    return f"{scheme}://" + re.split(r"[#;]|[^/]*=", address.rpartition("@")[2])[0]


def read_cameras(sources: Sequence[str], defaults: dict[str, Any]) -> list[Camera]:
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
        if not cameras[-1].is_live and not Path(source).is_file():
            raise InputError(f"camera {name}: the source is neither a URL nor a video file")
    return cameras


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
