"""Names for cameras that would share one. History is kept by name, so order must not matter."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from roadweather.cameras.camera import Camera
from roadweather.cameras.list_entry import Entry
from roadweather.schema.secrets import masked, public_name, split_credentials

_PICKS_A_VIEW = re.compile(
    r"[?&]((?:ch|chn|channel|cam|camera|view)(?:_?id)?|id|subtype|stream)=(\d{1,9})(?=&|\Z)", re.I
)
_LOGIN = re.compile(r"[?&;]\w*(user|usr|login|pas|pw|token|secret|key|auth|sig)\w*=[^&]*", re.I)


def named_apart(listed: Sequence[tuple[Entry, Camera]]) -> Iterator[Camera]:
    sharing = defaultdict(list)
    for at, (_, camera) in enumerate(listed):
        sharing[camera.name].append(at)
    names = [camera.name for _, camera in listed]
    for name, group in sharing.items():
        for mark in (_by_id, _by_query, _by_digest) if len(group) > 1 else ():
            marks = [mark(*listed[at]) for at in group]
            if len(set(marks)) > (1 if mark is _by_digest else len(marks) - 1):
                for at, text in zip(group, marks, strict=True):
                    names[at] = f"{name} ({text})" if text else name
                break
    # What is left has nothing but its place in the list.
    taken, counts = set(names), Counter[str]()
    for name, (_, camera) in zip(names, listed, strict=True):
        counts[name] += 1
        while counts[name] > 1 and f"{name} #{counts[name]}" in taken:
            counts[name] += 1
        name += f" #{counts[name]}" * (counts[name] > 1)
        yield camera if name == camera.name else camera.model_copy(update={"name": name})


def _by_id(entry: Entry, camera: Camera) -> str:
    return masked(entry.id) if entry.id and entry.id != camera.name else ""


def _by_query(_: Entry, camera: Camera) -> str:
    return ", ".join(f"{key} {value}" for key, value in _PICKS_A_VIEW.findall(_address(camera)))


def _by_digest(_: Entry, camera: Camera) -> str:
    """Too short to give away a part that is hidden, and the same after a change of login."""
    address = _LOGIN.sub("", _address(camera))
    return address and hashlib.sha256(address.encode(errors="replace")).hexdigest()[:5]


def _address(camera: Camera) -> str:
    """Of a camera that is named after it."""
    source = camera.source.get_secret_value()
    is_named_so = camera.kind == "url" and camera.name == public_name(source)
    return split_credentials(source)[0] if is_named_so else ""
