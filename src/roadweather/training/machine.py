"""Getting the most from the hardware, with no setting to switch on."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch

from roadweather.media.parallel import usable_cores

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@cache
def keep_freed_memory() -> None:
    """glibc returns large blocks to the kernel, and faulting them in again takes half a step."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def share_cores(processes: int) -> None:
    """Joblib sets OMP_NUM_THREADS for its workers; Slurm's and DDP's shares are taken here."""
    cores = min(usable_cores(), int(os.environ.get("SLURM_CPUS_PER_TASK") or usable_cores()))
    torch.set_num_threads(min(torch.get_num_threads(), max(1, cores // processes)))


def best_precision(device: str) -> str:
    """For a kind of device, such as `cpu` or `cuda`."""
    if device == "cuda":
        return "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "16-mixed"
    # Emulated bf16 is slower than fp32.
    is_native = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bf16-mixed" if is_native else "32-true"


def fast_precision(device: torch.device) -> torch.autocast:
    """For passes outside a Trainer."""
    return torch.autocast(device.type, torch.bfloat16, best_precision(device.type) == "bf16-mixed")


@contextmanager
def full_precision(device: torch.device, enabled: bool = True) -> Iterator[None]:
    """True fp32: no autocast, and none of the TF32 that newer GPUs use by default."""
    backends: list[Any] = [torch.backends.cudnn.conv, torch.backends.cuda.matmul] * enabled  # type: ignore[attr-defined]
    with ExitStack() as stack:
        for backend in backends:
            stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
            backend.fp32_precision = "ieee"
        if enabled:
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield
