"""Getting the most from the hardware, with no setting to switch on."""

import ctypes
import os
import platform
from functools import cache

import torch

from roadweather.core.parallel import usable_cores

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


def best_precision(accelerator: str) -> str:
    if accelerator != "cpu" and torch.cuda.is_available():
        return "bf16-mixed" if torch.cuda.is_bf16_supported(False) else "16-mixed"
    # Emulated bf16 is slower than fp32.
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"
