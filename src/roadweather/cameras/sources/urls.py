"""Cameras at a URL. What one is, snapshots or a kind of stream, shows in its answer."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import AsyncExitStack, aclosing
from typing import Literal

import aiohttp

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources import failures, jpeg
from roadweather.cameras.sources.commons import Commons
from roadweather.cameras.sources.conditions import Conditions, modified_time
from roadweather.cameras.sources.failures import Failure, status_failure
from roadweather.cameras.sources.feed import LiveFeed
from roadweather.cameras.sources.hls import Playlist, is_playlist
from roadweather.cameras.sources.limits import Host, Place
from roadweather.cameras.sources.mjpeg import follow_mjpeg
from roadweather.cameras.sources.readings import Picture, Reading
from roadweather.cameras.sources.stills import MAX_BYTES, TOO_LARGE
from roadweather.cameras.sources.streams import Direct, follow_stream
from roadweather.cameras.sources.web import Address, read_body
from roadweather.schema.secrets import host_and_port, split_credentials

_SNIFFED = 16
_SLOW = 2.0  # a request that takes longer no longer counts as a picture on its way
_TIMEOUTS_OF_A_HANGING_CAMERA = 2
_VIDEO_BRANDS = (b"ftypiso", b"ftypmp4", b"ftypavc", b"ftypqt ", b"ftypM4V")
type _Content = Literal["picture", "mjpeg", "hls", "video"]


class StreamFeed(LiveFeed):
    """RTSP, and other schemes that only FFmpeg speaks."""

    async def _look(self) -> AsyncGenerator[Reading]:
        self.kind = "stream"
        opener = await Direct.to(
            self.camera, *split_credentials(self.camera.source.get_secret_value())
        )
        async with aclosing(follow_stream(self.camera, opener, self._rhythm)) as pictures:
            async for picture in pictures:
                yield picture


class HttpFeed(LiveFeed):
    def __init__(self, camera: Camera, commons: Commons) -> None:
        super().__init__(camera, commons)
        self._address: Address | None = None
        self._playlist: Playlist | None = None
        self._conditions, self._timeouts = Conditions(), 0
        server = str(host_and_port(camera.source.get_secret_value())).lower()
        self._host = commons.hosts.setdefault(server, Host())
        self._host.feeds.add(self)

    async def _look(self) -> AsyncGenerator[Reading]:
        camera, stills = self.camera, self._stills
        if not self._address:
            source = camera.source.get_secret_value()
            self._address = Address(self._commons.client, source, camera.ca_file)
        async with AsyncExitStack() as held:
            unjudged = held.enter_context(Place(self._commons.unjudged))
            connection = await held.enter_async_context(AsyncExitStack())
            response, kind, content = await self._ask(self._address, unjudged, connection)
            if kind != "mjpeg":
                await connection.aclose()
            if kind == "picture":
                self.kind = "snapshot"
                unjudged.keep()
                if response.status == 304:
                    yield await stills.read(None)
                    return
                renewals = stills.renewals
                reading = await stills.read(content, modified_time(response.headers))
                self._conditions.note(response.headers, is_new=stills.renewals > renewals)
                yield reading
                return
            self.kind = "stream"
            unjudged.leave()
            stream = await self._stream(self._address, response, kind, content)
            async for picture in await held.enter_async_context(aclosing(stream)):
                yield picture

    async def _ask(
        self, address: Address, unjudged: Place, connection: AsyncExitStack
    ) -> tuple[aiohttp.ClientResponse, _Content, bytes]:
        """The answer, with the whole of a picture or the start of a stream."""
        host, stills = self._host, self._stills
        is_hanging = self._timeouts >= _TIMEOUTS_OF_A_HANGING_CAMERA
        with Place(host.gate(is_hanging)) as place:
            await place.take()
            if not is_hanging:
                await unjudged.take()
                unjudged.leave_after(_SLOW)
                place.leave_after(host.patience)
            headers = {} if stills.needs_content else self._conditions.headers(stills.is_stale)
            start, timeouts, self._timeouts = time.monotonic(), self._timeouts, 0
            try:
                async with asyncio.timeout(failures.TIMEOUT):
                    response = await connection.enter_async_context(address.get(headers))
                    if response.status == 304 and not headers:
                        raise status_failure(304)
                    kind, content = await _read_start(response)
            except TimeoutError:
                self._timeouts = timeouts + 1
                raise
            host.answer_times.append(time.monotonic() - start)
        return response, kind, content

    async def _stream(
        self, address: Address, response: aiohttp.ClientResponse, kind: _Content, start: bytes
    ) -> AsyncGenerator[Picture]:
        if kind == "mjpeg":
            return follow_mjpeg(self.camera, response, start, self._rhythm)
        if kind == "hls":
            self._playlist = self._playlist or Playlist(address)
            self._playlist.url = response.url
            return follow_stream(self.camera, self._playlist, self._rhythm)
        login = address.login if address.login and address.login.is_for(response.url) else None
        user, password = (login.user, login.password) if login else (None, None)
        opener = await Direct.to(self.camera, str(response.url), user, password)
        return follow_stream(self.camera, opener, self._rhythm)


async def _read_start(response: aiohttp.ClientResponse) -> tuple[_Content, bytes]:
    start = b""
    while len(start) < _SNIFFED and (part := await response.content.readany()):
        start += part
    if (kind := _kind_of(response.content_type, start)) != "picture":
        return kind, start
    if start.lstrip().startswith(b"<"):
        raise Failure("it sends a web page, not a picture")
    if (content := await read_body(response, MAX_BYTES, start)) is None:
        raise Failure(TOO_LARGE)
    if not content and response.status != 304:
        raise Failure("its answer is empty")
    return kind, content


def _kind_of(content_type: str, start: bytes) -> _Content:
    """Servers often give a wrong type, so the first bytes count for more."""
    if is_playlist(start):
        return "hls"
    if content_type.startswith("multipart/") or start.lstrip().startswith(b"--"):
        return "mjpeg"
    if start.startswith(jpeg.START):
        return "mjpeg" if content_type.startswith("video/") else "picture"
    is_transport_stream = start[:1] == start[188:189] == b"G" and not start.startswith(b"GIF8")
    is_video = start.startswith((b"FLV\x01", b"\x1aE\xdf\xa3")) or start[4:11] in _VIDEO_BRANDS
    return (
        "video"
        if is_video or is_transport_stream or content_type.startswith("video/")
        else "picture"
    )
