"""The newest picture of a live camera, kept fresh by a thread that reconnects."""

import logging
import threading
import time
from collections.abc import Iterator

import av
import httpx
from PIL import Image

from roadweather.cameras.camera_list import Camera
from roadweather.media.images import load_image
from roadweather.media.video import TIMEOUT, open_stream, timed_frames, to_image
from roadweather.schema.errors import InputError
from roadweather.schema.text import printable

log = logging.getLogger(__name__)
MAX_SNAPSHOT_BYTES = 32 * 2**20
_FIRST_RETRY, _LAST_RETRY = 0.5, 15.0
_STREAM_TYPES = ("multipart/", "video/", "mpegurl")


class Feed:
    """Holds one picture and no queue, so that a slow model skips pictures and never lags."""

    def __init__(self, camera: Camera, stop: threading.Event) -> None:
        self.camera, self.stop = camera, stop
        self.is_snapshot = False
        self._newest: Image.Image | None = None
        self._arrived = threading.Condition()
        threading.Thread(target=self._follow, daemon=True).start()

    def take(self, patience: float) -> Image.Image | None:
        """The next picture, or None if none comes within `patience` seconds."""
        with self._arrived:
            self._arrived.wait_for(lambda: self._newest is not None, patience)
            image, self._newest = self._newest, None
        return image

    def _follow(self) -> None:
        delay, reported = _FIRST_RETRY, None
        while not self.stop.is_set():
            try:
                for image in self._pictures():
                    with self._arrived:
                        self._newest = image
                        self._arrived.notify()
                    delay, reported = _FIRST_RETRY, None
                    if self.stop.is_set():
                        return
                reason = "the stream ended"
            except Exception as error:  # whatever a camera sends, the next try may go better
                reason = _without_url(error)
            if reason != reported and not self.stop.is_set():
                log.warning("%s: %s; reconnecting", printable(self.camera.name), reason)
            reported = reason
            self.stop.wait(delay)
            delay = min(2 * delay, _LAST_RETRY)

    def _pictures(self) -> Iterator[Image.Image]:
        url = self.camera.source.get_secret_value()
        if url.lower().startswith(("http://", "https://")):
            yield from self._snapshots(url)
        self.is_snapshot = False
        if self.stop.is_set():
            return
        with open_stream(url) as container:
            for _, frame in timed_frames(container, self.camera.every, live=True):
                yield to_image(frame, full_size=self.camera.crop is not None)

    def _snapshots(self, url: str) -> Iterator[Image.Image]:
        """Poll `url`. Ends at once if it turns out to be a video stream."""
        address = httpx.URL(url)
        with httpx.Client(timeout=TIMEOUT, follow_redirects=True) as client:
            while not self.stop.is_set():
                start = time.monotonic()
                with client.stream("GET", address) as response:
                    challenge = response.headers.get("www-authenticate", "").lower()
                    if challenge.startswith("digest") and address.username and not client.auth:
                        client.auth = httpx.DigestAuth(address.username, address.password)
                        continue
                    if not response.is_success:
                        raise InputError(f"HTTP status {response.status_code}")
                    if any(
                        kind in response.headers.get("content-type", "").lower()
                        for kind in _STREAM_TYPES
                    ):
                        return
                    content = _read_limited(response, start + TIMEOUT)
                self.is_snapshot = True
                yield load_image(content, at_least=None if self.camera.crop else 256)
                self.stop.wait(start + self.camera.every - time.monotonic())


def _read_limited(response: httpx.Response, deadline: float) -> bytes:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > MAX_SNAPSHOT_BYTES or time.monotonic() > deadline:
            raise InputError(f"the snapshot is over {MAX_SNAPSHOT_BYTES // 2**20} MB or too slow")
    return bytes(content)


def _without_url(error: Exception) -> str:
    """Libraries quote the URL in their messages, and with it the password."""
    if isinstance(error, InputError):
        return str(error)
    return (
        error.strerror
        if isinstance(error, av.FFmpegError) and error.strerror
        else type(error).__name__
    )
