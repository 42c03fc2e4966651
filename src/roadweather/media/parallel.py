"""Threads over a stream of work."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice


def usable_cores() -> int:
    return os.process_cpu_count() or 1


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
