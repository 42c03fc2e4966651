"""What `watch` and `serve` share: cameras and sinks on one loop, from the start to a signal."""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from roadweather.cameras.channels import Models
from roadweather.cameras.fleet import Fleet
from roadweather.cameras.roster import Roster
from roadweather.cli.models import open_model
from roadweather.inference.predictor import Predictor
from roadweather.sinks.relay import Sinks

type Work = Callable[[asyncio.Event], Awaitable[None]]
"""It runs beside the cameras, and returns once the event is set, if not before."""


class Service:
    def __init__(
        self,
        roster: Roster,
        predictors: Sequence[Predictor],
        open_sinks: Callable[[], Sinks],
        remembers_replays: bool,
    ) -> None:
        roster.line_up(Models(predictors, open_model))
        self._roster, self.sinks = roster, open_sinks()
        sinks = self.sinks
        self.fleet = Fleet(sinks.emit, sinks.set_cameras, sinks.memory, remembers_replays)
        with self.closing_on_error():
            sinks.set_rules(roster.listed.alerts)

    @contextmanager
    def closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.sinks.close()
            raise

    def run(self, work: Work | None = None) -> bool:
        """Until a signal, or until `work` or else the cameras end. False if output was lost."""
        loop, stop = _new_loop(), asyncio.Event()
        with _on_signals(lambda: loop.call_soon_threadsafe(stop.set)), self.closing_on_error():
            # Unlike asyncio.run, this does not wait for a thread that hangs in a name lookup.
            loop.run_until_complete(self._run(work or self._until_ended, stop))
            is_whole = self.sinks.close()
        loop.close()
        return is_whole

    async def _run(self, work: Work, stop: asyncio.Event) -> None:
        async with self.fleet:
            await self._roster.start(self.fleet)
            reloads = asyncio.create_task(
                self._roster.keep_current(self.fleet, self.sinks.set_rules)
            )
            try:
                await work(stop)
            finally:
                await _cancel(reloads)

    async def _until_ended(self, stop: asyncio.Event) -> None:
        waits = [asyncio.create_task(each) for each in (stop.wait(), self.fleet.ended())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        await _cancel(*waits)


def exit_now(code: int) -> NoReturn:
    """Camera threads may be blocked inside FFmpeg, where Python's own shutdown would crash them."""
    with suppress(OSError, ValueError):
        sys.stderr.flush()
    os._exit(code)


async def _cancel(*tasks: asyncio.Task[object]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


@contextmanager
def _on_signals(stop: Callable[[], object]) -> Iterator[None]:
    earlier = {
        number: signal.signal(number, lambda *_: stop())
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _new_loop() -> asyncio.AbstractEventLoop:
    if sys.platform == "win32":
        return asyncio.new_event_loop()
    import uvloop

    return uvloop.new_event_loop()
