"""Photos decoded once into a memory-mapped uint8 file."""

import hashlib
import json
import mmap
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from filelock import FileLock
from tqdm import tqdm

from roadweather.media.fingerprints import SIGNATURE_LENGTH, digest, signature
from roadweather.media.images import Frame, load_frame
from roadweather.media.parallel import ordered_map
from roadweather.schema.errors import InputError
from roadweather.schema.storage import (
    cache_folder,
    read_json,
    remove_partial_files,
    replacing,
    write_json,
)

_LAYOUT = 3  # raise it when the loader or the files change
type _Decoded = tuple[Frame, np.ndarray, str, str | None]
"""A frame, its signature, its file's digest, and why it could not be read."""


@dataclass
class FrameCache:
    """Row i of each field belongs to the i-th path."""

    file: Path
    size: int
    digests: list[str]
    errors: list[str | None]
    owner: object = None
    """Deletes the file when it is dropped."""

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
        stored = _intact_index(pixels, index)
        if stored is None:
            _clear(folder)
            with replacing(pixels) as partial:
                stored = _write(_decode(paths, size), partial)
            write_json(index, stored | {"checksum": _checksum(pixels, stored)})
        cache = FrameCache(pixels, size, **stored)
        _ = cache.signatures  # map it now: a job that sees changed photos will delete the file
    return cache


def passing_frames(frames: Iterable[Frame], size: int) -> FrameCache:
    """For frames that have no files. It lasts as long as the result is in use."""
    cache_folder("frames").mkdir(parents=True, exist_ok=True)
    folder = TemporaryDirectory(dir=cache_folder("frames"), ignore_cleanup_errors=True)
    rows = (
        (frame, signature(frame), hashlib.sha256(frame.tobytes()).hexdigest()[:32], None)
        for frame in frames
    )
    file = Path(folder.name, "frames.u8")
    return FrameCache(file, size, **_write(rows, file), owner=folder)


def _intact_index(pixels: Path, index: Path) -> dict[str, Any] | None:
    with suppress(OSError, InputError, LookupError, AttributeError, TypeError):
        stored = read_json(index)
        if stored.pop("checksum") == _checksum(pixels, stored):
            return stored
    return None


def _checksum(pixels: Path, index: dict[str, Any]) -> str:
    return _hash([_crc(*_state(pixels)), index])


@lru_cache
def _crc(file: str, *_state: int) -> int:
    """Read once in a process, unless the file changes."""
    crc = 0
    with Path(file).open("rb") as content:
        while part := content.read(2**20):
            crc = zlib.crc32(part, crc)
    return crc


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


def _write(rows: Iterable[_Decoded], pixels: Path) -> dict[str, Any]:
    signatures, digests, errors = [], [], []
    # Plain writes: through a mapping, a full disk would kill the process with SIGBUS.
    with pixels.open("wb") as file:
        for frame, structure, content, error in rows:
            file.write(frame.tobytes())
            signatures.append(structure)
            digests.append(content)
            errors.append(error)
        file.write(np.array(signatures, np.float32).tobytes())
    return {"digests": digests, "errors": errors}


def _decode(paths: Sequence[Path], size: int) -> Iterator[_Decoded]:
    def decode(path: Path) -> _Decoded:
        try:
            frame = load_frame(path, size)
        except InputError as error:
            return np.zeros((size, size, 3), np.uint8), np.zeros(SIGNATURE_LENGTH), "", str(error)
        return frame, signature(frame), digest(path), None

    yield from tqdm(ordered_map(decode, paths), "Decoding", len(paths), leave=False, disable=None)
