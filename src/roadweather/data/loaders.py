"""DataLoaders that make a whole batch from one key, in whichever process."""

import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from pytorch_lightning import Trainer
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from roadweather.media.parallel import usable_cores
from roadweather.schema.errors import InputError


class LateLoader(DataLoader[Any]):
    """Starts at its first batch. Lightning opens a loader before it restores the epoch."""

    def __iter__(self) -> Iterator[Any]:  # type: ignore[override]
        yield from super().__iter__()


class Keys(DistributedSampler[Any]):
    """Lightning takes this base class as a sign that it must not share or pad the batches."""

    def __init__(self, draw: Callable[[], Iterable[Any]], count: int) -> None:
        self.draw, self.count = draw, count

    def __iter__(self) -> Iterator[Any]:
        return iter(self.draw())

    def __len__(self) -> int:
        return self.count


class Batches(Dataset[Any]):
    def __init__(self, make: Callable[[Any], Any], length: int) -> None:
        self.make, self.length = make, length

    def __getitem__(self, key: Any) -> Any:
        return self.make(key)

    def __len__(self) -> int:
        return self.length


def loader(
    batches: Batches, keys: Keys | None, workers: int | None, trainer: Trainer | None
) -> DataLoader[Any]:
    """Without `keys`, the batches are counted through."""
    on_gpu = trainer is not None and trainer.strategy.root_device.type == "cuda"
    if multiprocessing.current_process().daemon:  # which may have no children
        if workers:
            raise InputError("data.workers needs hydra.launcher.backend=loky")
        workers = 0
    elif workers is None:  # on a CPU, workers would take the cores from the network
        share = int(os.environ.get("OMP_NUM_THREADS") or 8)  # joblib sets it for its jobs
        workers = min(8, share, usable_cores() // trainer.num_devices) if trainer and on_gpu else 0
    # Joblib's own way of starting processes cannot start a worker, and forking needs no pickling.
    start = "fork" if sys.platform == "linux" else "spawn"
    return LateLoader(
        batches,
        batch_size=None,
        sampler=keys,
        num_workers=workers,
        multiprocessing_context=start if workers else None,
        persistent_workers=workers > 0,
        pin_memory=on_gpu,
        generator=torch.Generator(),  # leaves the generator that dropout uses alone
    )
