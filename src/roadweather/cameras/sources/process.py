"""Settings of the process that thousands of cameras need."""

import ctypes
import platform
import sys
from contextlib import suppress

_OPEN_FILES = 65_536
_M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def prepare_process() -> None:
    if sys.platform != "win32":
        import resource

        # Each camera that hangs holds a socket, and the usual soft limit is 1,024.
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        if 0 <= soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    if _GLIBC:
        # With a heap for each thread, what one stream has freed is of no use to the others.
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def return_memory() -> None:
    """Give what has been freed back to the system."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
