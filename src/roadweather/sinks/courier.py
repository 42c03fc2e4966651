"""One thread sends to all targets, each in its own order and at its own pace."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, suppress
from typing import Any

from roadweather.sinks.outbox import Outbox
from roadweather.sinks.target import Failure, Message, Target

_FIRST_WAIT, _HURRIED_WAIT = 0.5, 2.0
_THREADS, _THREADS_FOR_FAILING, _LOOKUPS = 8, 3, 4


class Courier:
    def __init__(self, on_progress: Callable[[], None]) -> None:
        self._on_progress = on_progress
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(ThreadPoolExecutor(_LOOKUPS, "courier"))
        self._rounds: dict[Outbox, tuple[asyncio.Task[None], asyncio.Event, asyncio.Event]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._threads = asyncio.Semaphore(_THREADS)
        self._threads_for_failing = asyncio.Semaphore(_THREADS_FOR_FAILING)
        self._is_hurried = False
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        self._thread.start()

    def call(self, function: Callable[..., object], *arguments: Any) -> None:
        """In the courier's thread."""
        with suppress(RuntimeError):  # it has ended
            self._loop.call_soon_threadsafe(function, *arguments)

    def wake(self, outbox: Outbox) -> None:
        self.call(self._wake, outbox)

    def change_target(self, outbox: Outbox, target: Target) -> None:
        """The same one with another password, which is worth a try at once."""
        outbox.target = target
        self.call(self._interrupt, outbox)

    def dismiss(self, outbox: Outbox) -> None:
        self.call(self._dismiss, outbox)

    def hurry(self) -> None:
        """The program is about to end."""
        self._is_hurried = True
        self.call(self._interrupt_all)

    def close(self, last_words: Callable[[], Coroutine[Any, Any, None]] | None) -> None:
        async def finish() -> None:
            try:
                for outbox in list(self._rounds):
                    self._dismiss(outbox)
                await asyncio.gather(*self._tasks, return_exceptions=True)
                if last_words:
                    await last_words()
            finally:
                self._loop.stop()

        asyncio.run_coroutine_threadsafe(finish(), self._loop)
        self._thread.join(5)

    def _run(self) -> None:
        self._loop.run_forever()
        self._loop.close()

    def _wake(self, outbox: Outbox) -> None:
        if outbox not in self._rounds:
            has_work, is_urgent = asyncio.Event(), asyncio.Event()
            self._tasks.add(task := asyncio.create_task(self._serve(outbox, has_work, is_urgent)))
            task.add_done_callback(self._tasks.discard)
            self._rounds[outbox] = task, has_work, is_urgent
        self._rounds[outbox][1].set()

    def _interrupt(self, outbox: Outbox) -> None:
        if outbox in self._rounds:
            self._rounds[outbox][2].set()

    def _interrupt_all(self) -> None:
        for outbox in self._rounds:
            self._interrupt(outbox)

    def _dismiss(self, outbox: Outbox) -> None:
        if outbox in self._rounds:
            self._rounds.pop(outbox)[0].cancel()

    async def _serve(
        self, outbox: Outbox, has_work: asyncio.Event, is_urgent: asyncio.Event
    ) -> None:
        target, wait, refusals = outbox.target, 0.0, 0
        try:
            while await has_work.wait():
                has_work.clear()
                while outbox.ready:
                    if target is not outbox.target:
                        await target.close()
                        target = outbox.target
                    is_urgent.clear()
                    failure = await self._try(target, outbox.ready[0], is_failing=wait > 0)
                    refusals += bool(failure and failure.is_refusal)
                    if not failure or refusals >= target.refusals:
                        # In this order, the clerk never finds the message in neither place.
                        refusal = failure.reason if failure else None
                        outbox.finished.append((outbox.ready[0], refusal))
                        outbox.ready.popleft()
                        outbox.problem.clear()
                        wait, refusals = 0, 0
                        continue
                    outbox.problem.set(f"{failure.reason}; trying again")
                    longest = _HURRIED_WAIT if self._is_hurried else target.longest_wait
                    wait = min(2 * wait or _FIRST_WAIT, longest)
                    with suppress(TimeoutError):
                        await asyncio.wait_for(is_urgent.wait(), max(wait, failure.wait))
                self._on_progress()
        finally:
            await target.close()

    async def _try(self, target: Target, message: Message, is_failing: bool) -> Failure | None:
        async with AsyncExitStack() as turns:
            if target.needs_thread:
                # Dead targets leave most threads to those that work.
                if is_failing:
                    await turns.enter_async_context(self._threads_for_failing)
                await turns.enter_async_context(self._threads)
            return await attempt(target, message)


async def attempt(target: Target, message: Message) -> Failure | None:
    try:
        return await target.send(message)
    except Exception as error:  # a library's surprise must not end a target's deliveries
        return Failure(type(error).__name__)
