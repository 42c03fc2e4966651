"""Cameras on loopback that can misbehave in any way, and ways to read a feed."""

import asyncio
import functools
import io
import ssl
import time
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from email.utils import formatdate

import numpy as np
from PIL import Image

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources.opening import Sources
from roadweather.cameras.sources.readings import Picture

SECRET = "hunter2secret"


def asynchronous(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(asyncio.wait_for(test(*arguments, **fixtures), 60))

    return run


def picture(level=100, size=(96, 64)):
    """Noise around a grey level, which `level_of` finds again."""
    noise = np.random.default_rng(level).integers(-8, 9, (size[1], size[0], 3))
    return Image.fromarray((level + noise).clip(0, 255).astype(np.uint8))


def encoded(level=100, format="JPEG", **options):
    buffer = io.BytesIO()
    picture(level).save(buffer, format, **options)
    return buffer.getvalue()


def level_of(reading):
    assert isinstance(reading, Picture), reading
    return round(np.asarray(reading.load()).mean() / 10) * 10


def http_date(age):
    return formatdate(time.time() - age, usegmt=True)


@dataclass
class Request:
    path: str
    headers: dict
    writer: asyncio.StreamWriter
    time: float

    def send(self, body=b"", status=200, *headers, length=True):
        lines = [f"HTTP/1.1 {status} X", "Connection: close", *headers]
        lines += [f"Content-Length: {len(body)}"] * length
        self.writer.write("\r\n".join([*lines, "", ""]).encode() + body)

    async def more(self, content):
        self.writer.write(content)
        await self.writer.drain()


@dataclass
class Server:
    url: str
    requests: list

    def with_login(self, password=SECRET):
        return self.url.replace("://", f"://u:{password}@")


@asynccontextmanager
async def serving(answer, certificate=None):
    """`answer(request)` may be a coroutine. The connection is closed after it."""
    requests, tasks, context = [], set(), None

    async def handle(reader, writer):
        tasks.add(asyncio.current_task())
        with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {key.lower(): value for key, value in (x.split(": ", 1) for x in lines)}
            requests.append(request := Request(first.split()[1], headers, writer, time.monotonic()))
            if asyncio.iscoroutine(result := answer(request)):
                await result
        writer.close()

    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(context)
    server = await asyncio.start_server(handle, "127.0.0.1", 0, ssl=context, backlog=1024)
    scheme, port = "https" if context else "http", server.sockets[0].getsockname()[1]
    try:
        yield Server(f"{scheme}://127.0.0.1:{port}", requests)
    finally:
        server.close()
        for task in tasks:
            task.cancel()
        server.abort_clients()


@asynccontextmanager
async def following(source, is_patient=True, **settings):
    async with Sources(is_patient) as sources:
        camera = Camera(name="camera", source=str(source), **settings)
        async with aclosing(sources.follow(camera)) as feed:
            yield feed


async def first(source, **settings):
    """The grey level of the first picture, or the reason for the first failure."""
    async with following(source, is_patient=False, **settings) as feed:
        reading = await anext(feed)
        return level_of(reading) if isinstance(reading, Picture) else reading.reason


async def next_of(kind, feed):
    async for reading in feed:
        if isinstance(reading, kind):
            return reading


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)
