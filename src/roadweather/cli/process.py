"""What a long-running command needs of its process: a loop, signals, a log and a way out."""

import asyncio
import logging
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler
from typing import NoReturn, override

_WAITING_LINES, _FLUSH_SECONDS = 10_000, 2.0


def new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()


@contextmanager
def on_signals(stop: Callable[[], object]) -> Iterator[None]:
    earlier = {
        number: signal.signal(number, lambda *_: stop())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _LossyHandler(QueueHandler):
    @override
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def logging_aside() -> Iterator[None]:
    """Standard error may be a pipe that nobody reads, which must not stop the cameras."""
    log, waiting = logging.getLogger("roadweather"), queue.Queue[logging.LogRecord](_WAITING_LINES)
    handlers = log.handlers

    def write() -> None:
        with suppress(queue.ShutDown):
            while record := waiting.get():
                for handler in handlers:
                    handler.handle(record)

    writer = threading.Thread(target=write, name="log", daemon=True)
    writer.start()
    log.handlers = [_LossyHandler(waiting)]
    try:
        yield
    finally:
        log.handlers = handlers
        waiting.shutdown()
        writer.join(_FLUSH_SECONDS)


def exit_now(code: int) -> NoReturn:
    """Camera threads may be blocked inside FFmpeg, where Python's own shutdown would crash them."""
    os._exit(code)
