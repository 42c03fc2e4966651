"""Finding the images in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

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
