"""Spreading the parallel jobs of one machine over its GPUs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout


@contextmanager
def spare_gpu(sweep_dir: Path) -> Iterator[int | None]:
    """The first free seat, where seats go round the GPUs. None with fewer than two GPUs."""
    import torch

    if (gpus := torch.cuda.device_count()) < 2:
        yield None
        return
    for seat in count():
        lock = FileLock(sweep_dir / f".seat-{seat}.lock")
        with suppress(Timeout):
            lock.acquire(blocking=False)
            break
    try:
        yield seat % gpus
    finally:
        lock.release()
