"""The HTTP server. It reads no path and fetches no URL that a request names.

It shares one event loop with the cameras. Its handlers therefore walk the fleet in short turns,
and leave models and the history to worker threads.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from fastapi import FastAPI
from prometheus_client import CollectorRegistry
from starlette.middleware.gzip import GZipMiddleware

from roadweather.inference.predictor import Predictor
from roadweather.schema.status import FleetStatus
from roadweather.sinks.relay import Sinks
from roadweather.web import cameras, corrections, health, history, metrics, pages, uploads, wall
from roadweather.web.archive import Archive
from roadweather.web.guard import Guard
from roadweather.web.stream import EventStream


class WebApp(Guard):
    """An ASGI application."""

    def __init__(self, api: FastAPI, token: str | None, stream: EventStream) -> None:
        super().__init__(GZipMiddleware(api, compresslevel=1), token)
        self._stream = stream

    def end_streams(self) -> None:
        """Call this on the loop when the server stops, or it waits for the readers of /events."""
        self._stream.end()


def create_app(
    predictors: Sequence[Predictor],
    fleet: FleetStatus,
    sinks: Sinks,
    token: str | None = None,
    tiles: str | None = None,
) -> WebApp:
    """`tiles` is the URL pattern of a map's tiles. A bad one is an InputError."""
    # FastAPI's own documentation pages load scripts from a CDN.
    api = FastAPI(title="roadweather", docs_url=None, redoc_url=None)
    registry, stream = CollectorRegistry(), EventStream(sinks.subscribe)
    archive = Archive(sinks.history, ThreadPoolExecutor(2, "history"))
    for router in (
        pages.routes(tiles),
        uploads.routes(predictors, registry),
        health.routes(predictors, fleet, sinks),
        metrics.routes(registry, fleet, sinks),
        cameras.routes(fleet),
        history.routes(fleet, archive),
        stream.routes(),
        corrections.routes(fleet, archive),
        wall.routes(predictors, fleet, sinks, tiles),
    ):
        api.include_router(router)
    return WebApp(api, token, stream)
