"""Test alerts."""

import asyncio
import uuid
from datetime import UTC, datetime
from typing import Any

from roadweather.sinks.courier import attempt
from roadweather.sinks.target import Failure, Message, Target
from roadweather.sinks.wording import inert, title_and_body

_AT_ONCE = 8


def try_targets(trials: list[tuple[str, Target]]) -> list[Failure | None]:
    """Each is a rule's name and a target. A URL that several rules name gets one message."""

    async def try_all() -> list[Failure | None]:
        turns = asyncio.Semaphore(_AT_ONCE)

        async def try_one(rule: str, target: Target) -> Failure | None:
            async with turns:
                failure = await attempt(target, Message.of(_alert(rule)))
                await target.close()
                return failure

        tasks: dict[str, asyncio.Task[Failure | None]] = {}
        for rule, target in trials:
            if target.url not in tasks:
                tasks[target.url] = asyncio.create_task(try_one(rule, target))
        return [await tasks[target.url] for _, target in trials]

    return asyncio.run(try_all())


def _alert(rule: str) -> dict[str, Any]:
    """It has an alarm's fields, so that it tries the receiver too, but no real camera or state."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    alert = {
        **dict.fromkeys(["id", "alarm"], uuid.uuid4().hex),
        **dict.fromkeys(["alert", "camera", "model", "state"], "test"),
        **dict.fromkeys(["time", "since"], now),
        **dict.fromkeys(["previous", "confidence", "event", "group"]),
        "rule": rule,
    }
    return alert | {"text": inert(title_and_body(alert)[0])}
