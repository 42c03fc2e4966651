"""What `watch` and `serve` share: cameras and sinks on one loop, from the start to a signal."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from roadweather.cameras.channels import Models
from roadweather.cameras.fleet import Fleet
from roadweather.cameras.roster import Roster
from roadweather.cli.models import open_model
from roadweather.cli.process import logging_aside, new_loop, on_signals
from roadweather.inference.predictor import Predictor
from roadweather.sinks.relay import Sinks

_TICK = 0.5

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

    @contextmanager
    def closing_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.sinks.close()
            raise

    def run(self, work: Work | None = None) -> bool:
        """Until a signal, or until `work` or else the cameras end. False if output was lost."""
        loop, stop = new_loop(), asyncio.Event()
        with (
            closing(loop),
            on_signals(lambda: loop.call_soon_threadsafe(stop.set)),
            logging_aside(),
            self.closing_on_error(),
        ):
            # Unlike asyncio.run, this does not wait for a thread that hangs in a name lookup.
            loop.run_until_complete(self._run(work or self._until_ended, stop))
            return self.sinks.close()

    async def _run(self, work: Work, stop: asyncio.Event) -> None:
        async with self.fleet:
            await self._roster.start(self.fleet, self.sinks.set_rules)
            reloads = asyncio.create_task(
                self._roster.keep_current(self.fleet, self.sinks.set_rules)
            )
            try:
                await work(stop)
            finally:
                await _cancel(reloads)

    async def _until_ended(self, stop: asyncio.Event) -> None:
        waits = [asyncio.create_task(each) for each in (stop.wait(), self.fleet.ended())]
        while not self.sinks.is_output_closed and not any(each.done() for each in waits):
            await asyncio.wait(waits, timeout=_TICK, return_when=asyncio.FIRST_COMPLETED)
        await _cancel(*waits)


async def _cancel(*tasks: asyncio.Task[object]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
