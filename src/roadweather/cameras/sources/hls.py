"""HLS. FFmpeg follows the playlists, but the files come through our own client.

FFmpeg would check the certificate of a segment's server against neither the system's nor `ca_file`.
"""

import asyncio
import base64
import io
import re
import threading
import time
from concurrent.futures import CancelledError

import av
from av.container import InputContainer
from yarl import URL

from roadweather.cameras.sources import failures
from roadweather.cameras.sources.failures import Failure, LoginFailure, as_failure
from roadweather.cameras.sources.streams import PROBING
from roadweather.cameras.sources.web import Address, parse_url, read_body

_OPTIONS = PROBING | {
    "http_persistent": "0",
    "http_multiple": "0",
    "live_start_index": "-1",
    "extension_picky": "0",
    "allowed_extensions": "ALL",
    "allowed_segment_extensions": "ALL",
    "protocol_whitelist": "none",
}
_MAX_BYTES = 64 * 2**20
_LONGEST_SEGMENT = 60.0
_STALLED = "its playlist gets no new segments"
_LINK = re.compile(rb'^(?!#)\S+|(?<=URI=")[^"]+', re.M)


def is_playlist(start: bytes) -> bool:
    return _bare(start[:64]).startswith(b"#EXTM3U")


class Playlist:
    """Opens one camera's stream, again after each failure."""

    def __init__(self, address: Address) -> None:
        self._address, self._loop = address, asyncio.get_running_loop()
        self.url = address.url
        self._stop = threading.Event()
        self._segment_seconds = self._last_segment = 0.0
        self._stalled_at: tuple[bytes, int] | None = None
        self._failure: Failure | None = None

    def open(self, stop: threading.Event) -> InputContainer:
        self._stop, self._failure, self._last_segment = stop, None, time.monotonic()
        return av.open(
            str(self.url),
            "r",
            format="hls",
            container_options=_OPTIONS,
            io_open=self._open_link,
            timeout=4 * _LONGEST_SEGMENT,
        )

    def explain(self, error: Exception, silence: float) -> Failure:
        return self._failure or as_failure(error)

    def _open_link(self, link: str, _flags: int, options: dict[str, str]) -> io.BytesIO:
        """An empty segment is skipped, and an empty playlist ends the stream."""
        if self._stop.is_set() or isinstance(self._failure, LoginFailure):
            return io.BytesIO()
        try:
            fetching = self._fetch(parse_url(link.removeprefix("crypto+"), self.url), options)
            content = asyncio.run_coroutine_threadsafe(fetching, self._loop).result(
                2 * failures.TIMEOUT + 2 * _LONGEST_SEGMENT
            )
            if is_playlist(content):
                self._watch(content)
            else:
                self._last_segment, self._failure = time.monotonic(), None
            return io.BytesIO(
                _decrypted(content, options) if link.startswith("crypto+") else content
            )
        except (Exception, CancelledError) as error:
            self._failure = as_failure(error)
            return io.BytesIO()

    async def _fetch(self, url: URL, options: dict[str, str]) -> bytes:
        start, end = int(options.get("offset", 0)), int(options.get("end_offset", 0))
        headers = {"Range": f"bytes={start}-{end - 1}"} if end else {}
        async with (
            asyncio.timeout(failures.TIMEOUT + self._segment_seconds),
            self._address.get(headers, url) as response,
        ):
            if (content := await read_body(response, _MAX_BYTES)) is None:
                raise Failure(f"a segment is over {_MAX_BYTES // 2**20} MB")
        if is_playlist(content):  # FFmpeg does not learn where a redirect has led
            return _LINK.sub(lambda link: _absolute(link[0], response.url), _bare(content))
        return content[start:end] if end and response.status != 206 else content

    def _watch(self, playlist: bytes) -> None:
        """A playlist that has stopped must not be played again at each new connection."""
        if not (target := re.search(rb"#EXT-X-TARGETDURATION:\s*(\d{1,6})", playlist)):
            return
        self._segment_seconds = min(float(target[1]), _LONGEST_SEGMENT)
        if b"#EXT-X-ENDLIST" in playlist:
            return
        sequence = re.search(rb"#EXT-X-MEDIA-SEQUENCE:\s*(\d+)", playlist)
        position = (sequence[1] if sequence else b"", playlist.count(b"#EXTINF"))
        waited = time.monotonic() - self._last_segment
        if waited > failures.TIMEOUT + 2 * self._segment_seconds or position == self._stalled_at:
            self._stalled_at = position
            raise Failure(self._failure.reason if self._failure else _STALLED, waited)


def _bare(playlist: bytes) -> bytes:
    return playlist.removeprefix(b"\xef\xbb\xbf").lstrip()


def _absolute(link: bytes, base: URL) -> bytes:
    return str(parse_url(link.decode(errors="surrogateescape"), base)).encode()


def _decrypted(content: bytes, options: dict[str, str]) -> bytes:
    """AES-128, with the key that FFmpeg has fetched."""
    keys = {"key": options["key"], "iv": options["iv"], "protocol_whitelist": "crypto,data"}
    link = "crypto:data:video/mp2t;base64," + base64.b64encode(content).decode()
    with av.open(link, format="data", container_options=keys) as plain:
        return b"".join(map(bytes, plain.demux()))
