"""Threads over a stream of work."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path


def usable_cores() -> int:
    """The cores that this process may run on, or fewer under a container's or service's quota."""
    cores = os.process_cpu_count() or 1
    return math.ceil(min(cores, cpu_quota()))


@cache
def cpu_quota(root: Path = Path("/")) -> float:
    """In cores: the least that the process's control group and those above it allow."""
    quotas = [math.inf]
    for group in _control_groups(root):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # v2, v1
            with suppress(OSError, ValueError, ZeroDivisionError):  # no limit is `max`, or -1
                quota, period = " ".join((group / name).read_text() for name in names).split()
                quotas.append(int(quota) / int(period))
    return min(quota for quota in quotas if quota > 0)


def _control_groups(root: Path) -> Iterator[Path]:
    """A container may see the host's path, with only its own group mounted: try every level."""
    yield (mount := root / "sys/fs/cgroup")
    with suppress(OSError, ValueError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(path.lstrip("/"))
                for folder in {controllers, controllers and "cpu"}:
                    yield from (mount / folder / level for level in (group, *group.parents))


def ordered_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], chunk: int = 8
) -> Iterator[Result]:
    """`map` on all cores. Unlike `Executor.map` it reads only a few chunks ahead."""
    threads = usable_cores()
    remaining = iter(items)
    pending: deque[Future[list[Result]]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        while part := list(islice(remaining, chunk)):
            pending.append(pool.submit(list, map(work, part)))
            if len(pending) > 2 * threads:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
