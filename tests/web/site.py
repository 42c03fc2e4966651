"""The real server and sinks in this process, with cameras whose states the test sets."""

import asyncio
import socket
import threading
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache

import httpx
import numpy as np
import uvicorn
from PIL import Image

from roadweather import Predictor
from roadweather.media.drawing import jpeg_bytes
from roadweather.schema.event import Event
from roadweather.schema.prediction import Answer
from roadweather.schema.road import HEADS
from roadweather.schema.status import CameraStatus, FleetStatus, HeadStatus
from roadweather.sinks.relay import Sinks
from roadweather.web.server import WebApp, create_app

HOSTILE = "<img src=x onerror=document.title='hacked'>"
CALM = {
    "weather": "sunny",
    "fog": "clear",
    "surface": "dry",
    "visibility": "over_5000",
    "light": "day",
    "view": "ok",
}
DEAD = dict.fromkeys(CALM, "no_signal")


@cache
def predictors():
    return [Predictor("weather"), Predictor("fog")]


@cache
def picture(seed=0):
    pixels = np.random.default_rng(seed).integers(256, size=(9, 16, 3), dtype=np.uint8)
    return jpeg_bytes(Image.fromarray(pixels).resize((160, 90)))


def camera(name, states=(), **fields):
    now, states = datetime.now(UTC), CALM | dict(states)
    heads = {head.name: HeadStatus(head, states[head.name], 0.9, now) for head in HEADS}
    heads["fog"].latest = Answer.of(HEADS[1], np.tile([0.95, 0.05], (9, 1)))
    return CameraStatus(name, heads, **{"picture": picture(), "picture_time": now} | fields)


@dataclass
class Site:
    fleet: FleetStatus
    sinks: Sinks
    app: WebApp
    client: httpx.Client
    loop: asyncio.AbstractEventLoop
    stop: object

    @property
    def url(self):
        return str(self.client.base_url)

    def show(self, *cameras):
        self.fleet.cameras = {each.name: each for each in cameras}
        self.sinks.set_cameras(self.fleet)

    def change(self, name, head, state, time=None, jpeg=None, **details):
        """As the fleet does when a state changes."""
        status, time = self.fleet.cameras[name], time or datetime.now(UTC)
        record = {
            "id": uuid.uuid4().hex,
            "camera": name,
            "model": head,
            "time": time.isoformat(timespec="milliseconds"),
            "previous": status.heads[head].state,
            "state": state,
            "confidence": 0.9,
        } | details
        status.heads[head].state, status.heads[head].since = state, time
        self.sinks.emit(Event(record, jpeg, True))
        self.loop.call_soon_threadsafe(status.events.append, record)
        return record

    @contextmanager
    def paused(self):
        """As under SIGSTOP: connections are taken, and nothing answers."""
        has_stopped, may_go = threading.Event(), threading.Event()
        self.loop.call_soon_threadsafe(lambda: (has_stopped.set(), may_go.wait()))
        has_stopped.wait()
        try:
            yield
        finally:
            may_go.set()


@contextmanager
def running_site(token=None, tiles=None, **sink_options):
    fleet, sinks = FleetStatus(), Sinks(**{"is_live": False} | sink_options)
    app, loop = create_app(predictors(), fleet, sinks, token, tiles), asyncio.new_event_loop()
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    config = uvicorn.Config(app, log_config=None, lifespan="off", timeout_graceful_shutdown=5)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=lambda: loop.run_until_complete(server.serve([listener])))
    thread.start()

    def stop():
        loop.call_soon_threadsafe(app.end_streams)
        server.should_exit = True
        thread.join()

    address = f"http://127.0.0.1:{listener.getsockname()[1]}"
    try:
        with httpx.Client(base_url=address, timeout=60, verify=False) as client:
            yield Site(fleet, sinks, app, client, loop, stop)
    finally:
        stop()
        loop.close()
        sinks.close()
