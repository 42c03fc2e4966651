"""Prometheus' metrics."""

import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

from fastapi import APIRouter
from fastapi.responses import Response, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from roadweather.schema.status import CameraStatus, FleetStatus, SinkStatus
from roadweather.sinks.relay import Sinks
from roadweather.web.health import delivery_of
from roadweather.web.turns import in_turns

type _Sample = tuple[dict[str, str], float]

_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\"", "\n": r"\n"})


def routes(registry: CollectorRegistry, fleet: FleetStatus, sinks: Sinks) -> APIRouter:
    router, started = APIRouter(), time.time()

    # The library would write the samples of a large fleet in one go, which takes a second.
    async def text() -> AsyncIterator[bytes]:
        yield generate_latest(registry)
        cameras, outputs = fleet.cameras.values(), sinks.statuses()
        gauges: list[tuple[str, str, Iterable[Any], Callable[[Any], Iterable[_Sample]]]] = [
            ("camera_state", "1 for the state now", cameras, _states),
            ("camera_up", "1 if it delivers usable pictures", cameras, _is_up),
            ("camera_age_seconds", "Of its latest picture", cameras, partial(_age, started)),
            ("problems", "Bad rows and failing tasks", [fleet], lambda f: [({}, len(f.problems))]),
            ("sink_backlog", "Events that wait for it", outputs, _backlog),
            ("sink_up", "0 while it fails", outputs, _works),
        ]
        for name, meaning, items, samples in gauges:
            name = f"roadweather_{name}"
            yield f"# HELP {name} {meaning}\n# TYPE {name} gauge\n".encode()
            async for lines in in_turns(items, partial(_lines, name, samples)):
                yield "".join(lines).encode(errors="replace")

    @router.get("/metrics")
    async def metrics() -> Response:
        """Prometheus' text format."""
        return StreamingResponse(text(), media_type=CONTENT_TYPE_LATEST)

    return router


def _lines[T](name: str, samples: Callable[[T], Iterable[_Sample]], item: T) -> str:
    text = ""
    for labels, value in samples(item):
        pairs = ",".join(f'{key}="{label.translate(_ESCAPES)}"' for key, label in labels.items())
        text += f"{name}{{{pairs}}} {float(value)}\n" if pairs else f"{name} {float(value)}\n"
    return text


def _states(camera: CameraStatus) -> Iterator[_Sample]:
    for name, head in camera.heads.items():
        yield {"camera": camera.name, "model": name, "state": head.state or "settling"}, 1


def _is_up(camera: CameraStatus) -> Iterator[_Sample]:
    yield {"camera": camera.name}, delivery_of(camera) == "delivering"


def _age(started: float, camera: CameraStatus) -> Iterator[_Sample]:
    """One that has never had a picture ages from the server's start, so that alerts catch it."""
    if camera.is_live:
        taken = camera.picture_time
        moment = taken.timestamp() if isinstance(taken, datetime) else started
        yield {"camera": camera.name}, round(max(0, time.time() - moment), 1)


def _backlog(sink: SinkStatus) -> Iterator[_Sample]:
    yield {"sink": sink.name}, sink.backlog


def _works(sink: SinkStatus) -> Iterator[_Sample]:
    yield {"sink": sink.name}, sink.problem is None
