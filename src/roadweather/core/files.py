"""Finding files, and writing them so that a kill never leaves half of one."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from roadweather.core.errors import InputError

IMAGE_SUFFIXES = {
    ".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp",
    ".tif", ".tiff", ".gif", ".heic", ".heif", ".avif",
}  # fmt: skip
_LITTER = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "__pycache__", "Thumbs.db", "desktop.ini"}


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def find_images(folder: Path, _ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every image below `folder` in name order, following symbolic links but not in circles."""
    real = folder.resolve()
    if real in _ancestors:
        return
    try:
        with os.scandir(folder) as entries:
            listing = sorted((entry.name, entry.is_dir()) for entry in entries)
    except PermissionError:
        yield folder  # the loader will name it as unreadable, and the rest goes on
        return
    for name, is_folder in listing:
        if is_litter(name):
            continue
        path = folder / name
        if is_folder:
            yield from find_images(path, _ancestors | {real})
        elif path.suffix.lower() in IMAGE_SUFFIXES or _starts_like_an_image(path):
            yield path


def _starts_like_an_image(path: Path) -> bool:
    """Snapshots are often saved without an extension, or as `.cgi`."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        head = file.read(12)
    return head.startswith((b"\xff\xd8\xff", b"\x89PNG", b"GIF8")) or head[8:] == b"WEBP"


def cache_folder(kind: str) -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("ROADWEATHER_CACHE") or user_cache_path("roadweather")) / kind


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Clear what a killed `replacing` left behind. The caller must hold the folder's lock."""
    for leftover in folder.rglob(".*.partial*"):
        leftover.unlink()


def write_bytes(path: Path, content: bytes | memoryview) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def check_format(found: object, newest: int, what: object) -> None:
    if not isinstance(found, int):
        raise InputError(f"{what} was not written by roadweather")
    if found > newest:
        raise InputError(f"{what} has format version {found}; upgrade roadweather to open it")
