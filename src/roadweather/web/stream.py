"""Events as they happen, as server-sent events."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, HTTPException
from fastapi.responses import Response, StreamingResponse

from roadweather.web.turns import NO_STORE, compact_json

MAX_READERS = 100
MAX_WAITING = 10_000
"""Events for one reader. They are shared among readers, so this bounds them all."""
_BATCH = 200
_PING_SECONDS = 15.0

type Record = dict[str, Any]
type Subscribe = Callable[[Callable[[Record], None]], Callable[[], None]]


class _Reader:
    def __init__(self, camera: str | None) -> None:
        self.camera, self.lost = camera, 0
        self.waiting: deque[str] = deque(maxlen=MAX_WAITING)
        self.has_news = asyncio.Event()

    def offer(self, message: str) -> None:
        self.lost += len(self.waiting) == self.waiting.maxlen
        self.waiting.append(message)
        self.has_news.set()

    def take(self) -> str:
        gap = f'event: lost\ndata: {{"count":{self.lost}}}\n\n' if self.lost else ""
        self.lost = 0
        batch = [self.waiting.popleft() for _ in range(min(_BATCH, len(self.waiting)))]
        if not self.waiting:
            self.has_news.clear()
        return gap + "".join(batch)


class EventStream:
    """A reader that falls behind loses its oldest events, and is told how many."""

    def __init__(self, subscribe: Subscribe) -> None:
        self._subscribe, self._has_ended = subscribe, False
        self._unsubscribe: Callable[[], None] = lambda: None
        self._readers: set[_Reader] = set()

    def routes(self) -> APIRouter:
        router = APIRouter()

        @router.get("/events")
        async def events(camera: str | None = None) -> Response:
            """Each new event, of one camera or of all, as server-sent events."""
            if len(self._readers) >= MAX_READERS:
                raise HTTPException(503, f"there are {MAX_READERS} readers", {"Retry-After": "5"})
            headers = NO_STORE | {"X-Accel-Buffering": "no"}  # or nginx holds the events back
            return StreamingResponse(self._messages(camera), 200, headers, "text/event-stream")

        return router

    def end(self) -> None:
        self._has_ended = True
        for reader in self._readers:
            reader.has_news.set()

    async def _messages(self, camera: str | None) -> AsyncIterator[str]:
        reader = self._join(camera)
        try:
            yield ": connected\n\n"
            while reader.waiting or not self._has_ended:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PING_SECONDS):
                        await reader.has_news.wait()
                # The comment keeps proxies from closing a quiet connection.
                yield reader.take() or ": ping\n\n"
                await asyncio.sleep(0)
        finally:
            self._readers.remove(reader)
            if not self._readers:
                self._unsubscribe()

    def _join(self, camera: str | None) -> _Reader:
        loop = asyncio.get_running_loop()

        def hand_over(record: Record) -> None:
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self._publish, record)

        if not self._readers:
            self._unsubscribe = self._subscribe(hand_over)
        self._readers.add(reader := _Reader(camera))
        return reader

    def _publish(self, record: Record) -> None:
        message = f"id: {record['id']}\ndata: {compact_json(record)}\n\n"
        for reader in self._readers:
            if reader.camera in (None, record["camera"]):
                reader.offer(message)
