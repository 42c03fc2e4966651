"""Photos decoded once into a memory-mapped uint8 file."""

import hashlib
import json
import mmap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from roadweather.core.errors import InputError
from roadweather.core.files import (
    cache_folder,
    read_json,
    remove_partial_files,
    replacing,
    write_json,
)
from roadweather.core.fingerprints import SIGNATURE_LENGTH, digest, signature
from roadweather.core.images import Frame, load_frame
from roadweather.core.parallel import ordered_map

_LAYOUT = 1  # raise it when the loader or the files change


@dataclass
class FrameCache:
    """Row i of each field belongs to the i-th path."""

    file: Path
    size: int
    digests: list[str]
    errors: list[str | None]

    @cached_property
    def _mapping(self) -> mmap.mmap:
        with self.file.open("rb") as file:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    @cached_property
    def signatures(self) -> np.ndarray:
        start = len(self.digests) * self.size**2 * 3
        return np.frombuffer(self._mapping, np.float32, offset=start).reshape(-1, SIGNATURE_LENGTH)

    def frame(self, row: int) -> Frame:
        length = self.size**2 * 3
        return np.frombuffer(self._mapping, np.uint8, length, row * length).reshape(
            self.size, -1, 3
        )

    def __getstate__(self) -> dict[str, Any]:
        # A spawned loader worker maps the file again.
        return {"file": self.file, "size": self.size, "digests": [], "errors": []}


def cached_frames(paths: Sequence[Path], size: int, source: Path) -> FrameCache:
    """Decode `paths`, unless that was done for exactly these files. `source` owns the entry."""
    folder = cache_folder("frames") / _hash([str(source.resolve()), size])
    folder.mkdir(parents=True, exist_ok=True)
    pixels = folder / f"{_hash([_LAYOUT, *map(_state, paths)])}.u8"
    index = pixels.with_suffix(".json")
    with FileLock(folder / ".lock"):
        length = len(paths) * (size**2 * 3 + 4 * SIGNATURE_LENGTH)
        if not (index.exists() and pixels.exists() and pixels.stat().st_size == length):
            _clear(folder)
            _build(paths, size, pixels, index)
        cache = FrameCache(pixels, size, **read_json(index))
        _ = cache.signatures  # map it now: a job that sees changed photos will delete the file
    return cache


def _hash(values: list[Any]) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def _state(path: Path) -> list[Any]:
    try:
        stat = path.stat()
    except OSError:
        return [str(path.absolute())]
    # The change time also catches a replacement that kept the size and the modification time.
    return [str(path.absolute()), stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]


def _clear(folder: Path) -> None:
    remove_partial_files(folder)
    for outdated in [*folder.glob("*.json"), *folder.glob("*.u8")]:
        with suppress(PermissionError):  # Windows keeps a file that another job has mapped
            outdated.unlink()


def _build(paths: Sequence[Path], size: int, pixels: Path, index: Path) -> None:
    digests, errors = [], []
    signatures = np.zeros((len(paths), SIGNATURE_LENGTH), np.float32)
    # Plain writes: through a mapping, a full disk would kill the process with SIGBUS.
    with replacing(pixels) as partial, partial.open("wb") as file:
        for row, (frame, structure, content, error) in enumerate(_decode(paths, size)):
            file.write(frame.data)
            signatures[row] = structure
            digests.append(content)
            errors.append(error)
        file.write(signatures.data)
    write_json(index, {"digests": digests, "errors": errors})


def _decode(paths: Sequence[Path], size: int) -> Iterator[tuple[Frame, Any, str, str | None]]:
    def decode(path: Path) -> tuple[Frame, Any, str, str | None]:
        try:
            frame = load_frame(path, size)
        except InputError as error:
            return np.zeros((size, size, 3), np.uint8), 0, "", str(error)
        return frame, signature(frame), digest(path), None

    yield from tqdm(ordered_map(decode, paths), "Decoding", len(paths), leave=False, disable=None)
