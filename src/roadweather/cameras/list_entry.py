"""One row of a camera list: from what people write to a camera's settings."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.request import url2pathname

from roadweather.cameras.camera import Camera
from roadweather.schema.errors import InputError, checking
from roadweather.schema.secrets import (
    host_and_port,
    is_url,
    looks_like_address,
    masked,
    public_name,
)

KEYS = [key for key in Camera.model_fields if key != "kind"]
SCHEMES = ("http", "https", "rtsp", "rtsps", "rtmp", "rtmps", "srt", "tcp", "udp", "rtp")
_NUMBERS = ("every", "hold", "frozen_after", "min_confidence", "quorum")
_ANGLE = re.compile(
    r"([NSEW]?) ?([+-]?[\d.]+) ?[°º]? ?(?:([\d.]+) ?['\u2032\u2019] ?)?"
    r"(?:([\d.]+) ?(?:[\"\u2033\u201d]|'') ?)?([NSEW]?)"
)


@dataclass(slots=True)
class Entry:
    place: str
    """Such as `cameras.csv, line 7`."""
    fields: dict[str, Any] = field(default_factory=dict)
    fault: str | None = None
    """What the file's reader found wrong with it."""
    id: str | None = None
    """The agency's own key, which tells cameras of one name apart."""

    @property
    def title(self) -> str:
        name = self.fields.get("name")
        is_shown = isinstance(name, str) and name.strip() and not _holds_address(name)
        return f"{self.place}, camera {name}" if is_shown else self.place


def make_camera(entry: Entry, folder: Path, defaults: Mapping[str, Any]) -> Camera:
    """Paths are relative to `folder`. No error quotes a value, as any may be part of a password."""
    try:
        fields = _fields(entry, folder)
        with checking("", secret=True):
            camera = Camera(**{**defaults, **fields})
        if "follow" in fields and camera.follow and not camera.is_live:
            raise InputError("follow is for a folder, and the source is a video file")
        if "ca_file" in fields and camera.kind != "url":
            raise InputError("ca_file is for a URL, and the source is none")
    except InputError as error:
        raise InputError(f"{entry.title}: {error}".removeprefix(": ")) from None
    return camera


def unknown_key(key: str) -> str:
    close = get_close_matches(key, KEYS, 1)
    return f"unknown key {key}; " + (
        f"is it {close[0]}?" if close else f"the keys are {', '.join(KEYS)}"
    )


def _fields(entry: Entry, folder: Path) -> dict[str, Any]:
    if entry.fault:
        raise InputError(entry.fault)
    fields = dict(entry.fields)
    written = fields.get("source", "")
    if not isinstance(written, str) or not (written := written.strip()):
        raise InputError("it needs a source: a URL, a file or a folder")
    fields["source"], name = _source(written, folder)
    for key, value in entry.fields.items():
        if isinstance(value, str) and key != "source":
            fields[key] = _value(key, value.strip(), folder)
    if isinstance(fields.get("models"), list):
        fields["models"] = [_model(name, folder) for name in fields["models"]]
    return {**fields, "name": fields.get("name") or name}


def _source(written: str, folder: Path) -> tuple[str, str]:
    """The URL or absolute path, and the name that it gives a camera."""
    if re.search(r"[\x00-\x1f]", written):
        raise InputError("the source holds a line break or a control character")
    if written.lower().startswith("file:"):
        written = url2pathname(f"//{written[5:].removeprefix('//').removeprefix('localhost')}")
    if is_url(written):
        scheme, _, rest = written.partition("://")
        if (scheme := scheme.lower()) not in SCHEMES:
            raise InputError(f"the source's scheme {scheme}:// is none of {', '.join(SCHEMES)}")
        if not host_and_port(written) and scheme not in ("udp", "rtp", "srt"):  # these may listen
            raise InputError("the source has no valid host and port; a login ends with a plain @")
        return (url := f"{scheme}://{rest}"), public_name(url)
    path = _local(written, folder)
    if path.is_file() or path.is_dir():
        return str(path.absolute()), str(path)
    if looks_like_address(written):
        raise InputError(
            f"the source {public_name(written)} is neither a file nor a URL, "
            "which starts with http://, https:// or rtsp://"
        )
    shown = f" {path}" if re.fullmatch(r"[^@?=]*(\.\w{2,5}|/[\w.-]*)", written) else ""
    raise InputError(f"the source{shown} is neither a URL nor a video file, picture or folder")


def _local(written: str, folder: Path) -> Path:
    """A list may have been written on Windows."""
    path = folder / written
    return path if path.exists() else folder / written.replace("\\", "/")


def _value(key: str, text: str, folder: Path) -> Any:
    if key in ("name", "group"):
        text = re.sub(r"\s*[\r\n\t]\s*", " ", text)
        return (
            (public_name(text) if is_url(text) else masked(text)) if _holds_address(text) else text
        )
    if key in ("lat", "lon"):
        return _degrees(text, "NS" if key == "lat" else "EW")
    if key == "crop":
        text = text.strip("[]() ")
        # Where commas part the numbers, they are no decimal commas.
        parts = [part.rstrip(",") for part in re.split(r"[\s;|]+", text)]
        return [_number(part) for part in (parts if len(parts) == 4 else text.split(","))]
    if key == "models":
        return [name for part in re.split(r"[,;|]", text.strip("[]")) for name in _names(part)]
    if key == "ca_file":
        return _certificate(_local(text, folder).absolute())
    return _number(text) if key in _NUMBERS else text


def _names(text: str) -> list[str]:
    """Spaces part names, but not a path."""
    return [text.strip()] if re.search(r"[/.]", text) else text.split()


def _model(name: Any, folder: Path) -> Any:
    """A folder of pictures named `fog` is no model, so only what is written as a path is one."""
    if not isinstance(name, str) or not re.search(r"[/\\.]", name):
        return name
    if not (path := _local(name, folder)).exists():
        raise InputError("models: one is written as a path, but is not there")
    return str(path)


def _number(text: str) -> str | float:
    if share := re.fullmatch(r"(\d+([.,]\d+)?)\s?%", text.strip()):
        return float(share[1].replace(",", ".")) / 100
    return text if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) else text.replace(",", ".")


def _degrees(text: str, sides: str) -> str | float:
    """What cannot be read is passed on, for the camera to refuse."""
    text = text.replace(",", ".").replace("\u2212", "-")
    if not (angle := _ANGLE.fullmatch(" ".join(text.upper().split()))):
        return text
    before, degrees, minutes, seconds, after = angle.groups("")
    try:
        size = abs(float(degrees)) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    except ValueError:
        return text
    if before + after not in ("", *sides):
        return text
    return -size if degrees.startswith("-") or before + after == sides[1] else size


def _certificate(file: Path) -> Path:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(file)
    except ssl.SSLError, ValueError:
        raise InputError("ca_file holds no certificate in PEM form") from None
    except OSError as error:
        raise InputError(f"ca_file: {error.strerror}") from None
    return file


def _holds_address(name: str) -> bool:
    """`I-5:NB@Main St` is a name."""
    return bool(re.search(r"\w:/|:\S*@\S+[./:]\w|\?\w+=|(pwd|password)=|\d(\.\d+){3}\S*/", name))
