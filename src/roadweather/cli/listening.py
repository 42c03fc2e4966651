"""Uvicorn on the cameras' event loop."""

import asyncio
import logging
import socket
from contextlib import AbstractContextManager, nullcontext
from typing import override

import uvicorn

from roadweather.web.server import WebApp

log = logging.getLogger(__name__)


class _Server(uvicorn.Server):
    @override
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Uvicorn would raise a signal again when it has stopped, before the sinks have."""
        return nullcontext()


async def listen(app: WebApp, listener: socket.socket, stop: asyncio.Event) -> None:
    config = uvicorn.Config(
        app, log_level="error", access_log=False, proxy_headers=False, timeout_graceful_shutdown=5
    )
    server = _Server(config)

    async def end() -> None:
        await stop.wait()
        app.end_streams()
        server.should_exit = True

    host, port, *_ = listener.getsockname()
    log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
    ending = asyncio.create_task(end())
    try:
        await server.serve([listener])
    finally:
        ending.cancel()
