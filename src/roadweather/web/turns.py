"""Walking thousands of cameras without holding up the loop that also runs them."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any

from starlette.responses import StreamingResponse

TURN_SECONDS = 0.003
NO_STORE = {"Cache-Control": "no-store"}
compact_json = json.JSONEncoder(separators=(",", ":")).encode


async def in_turns[T, R](items: Iterable[T], work: Callable[[T], R]) -> AsyncIterator[list[R]]:
    """The results in batches, between which other tasks run and may change `items`."""
    batch: list[R] = []
    deadline = time.perf_counter() + TURN_SECONDS
    for item in list(items):
        batch.append(work(item))
        if time.perf_counter() > deadline:
            yield batch
            await asyncio.sleep(0)
            batch, deadline = [], time.perf_counter() + TURN_SECONDS
    if batch:
        yield batch


def json_list[T](
    items: Iterable[T],
    describe: Callable[[T], Any],
    inside: tuple[dict[str, Any], str] | None = None,
    media_type: str = "application/json",
) -> StreamingResponse:
    """A list that is written while it is sent. `inside` puts it in an object, under a key."""
    opening, closing = "[", "]"
    if inside:
        fields, key = inside
        opening, closing = compact_json(fields | {key: []}).removesuffix("]}"), "]}"

    async def parts() -> AsyncIterator[str]:
        comma = ""
        yield opening
        async for batch in in_turns(items, lambda item: compact_json(describe(item))):
            yield comma + ",".join(batch)
            comma = ","
        yield closing

    return StreamingResponse(parts(), media_type=media_type, headers=NO_STORE)
