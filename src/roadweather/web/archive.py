"""The history, as handlers on the loop may use it."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass

from fastapi import HTTPException

from roadweather.schema.errors import InputError, explain
from roadweather.sinks.history import History


@dataclass(frozen=True)
class Archive:
    history: History
    workers: Executor

    async def run[T](self, work: Callable[[History], T]) -> T:
        """In a worker thread. A full or damaged disk gives a 503 with the cause."""
        try:
            return await asyncio.wrap_future(self.workers.submit(work, self.history))
        except (InputError, OSError, sqlite3.Error) as error:
            raise HTTPException(503, f"the history is unavailable: {explain(error)}") from None
