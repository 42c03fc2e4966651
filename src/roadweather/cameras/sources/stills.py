"""Tells new still pictures from repeated, stale and half-written ones."""

import zlib
from datetime import UTC, datetime
from functools import partial

from PIL import Image

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources import jpeg
from roadweather.cameras.sources.commons import Commons
from roadweather.cameras.sources.failures import Failure
from roadweather.cameras.sources.readings import Picture, Reading, Trouble, Unchanged
from roadweather.cameras.sources.rhythm import Rhythm
from roadweather.media.images import ImageSource, load_image
from roadweather.schema.errors import InputError

MAX_BYTES = 32 * 2**20
TOO_LARGE = f"the picture is over {MAX_BYTES // 2**20} MB"
_STALE_AFTER = 900.0  # public cameras often renew their picture only every few minutes
UPLOAD_GRACE = 30.0
_PNG_END = b"IEND\xaeB`\x82"
type _Digest = tuple[int, int]


def decode(camera: Camera, source: ImageSource) -> Image.Image:
    return load_image(source, at_least=None if camera.crop else 256)


class Stills:
    def __init__(self, camera: Camera, commons: Commons, rhythm: Rhythm) -> None:
        self._camera, self._commons, self._rhythm = camera, commons, rhythm
        self._digest: _Digest | None = None
        self._damaged: tuple[_Digest, str] | None = None
        self._since = self._looked = datetime.min.replace(tzinfo=UTC)
        self._had_old_date = self.is_stale = False
        self.renewals = 0
        self.needs_content = True
        """Whether the reader has no picture now, so that being told "the same" is of no use."""

    def lose(self) -> None:
        self.needs_content = True

    async def read(self, content: bytes | None, modified: datetime | None = None) -> Reading:
        """`content` is None if the camera says that it is the same. `modified` is by our clock."""
        digest = self._digest if content is None else (len(content), zlib.crc32(content))
        assert digest
        if content is not None and digest != self._digest:
            await self._vet(content, digest)
        if self._damaged and self._damaged[0] == digest:
            grace = 0 if self._camera.kind == "url" else UPLOAD_GRACE
            raise Failure(self._damaged[1], grace=grace)
        now = datetime.now(UTC)
        if is_new := digest != self._digest:
            self._renew(digest, min(modified or now, now), now)
        was_lost, self.needs_content, self._looked = self.needs_content, False, now
        if was_lost and not is_new:
            self.is_stale |= self._is_old(self._since, now)
        if self.is_stale:
            return Trouble(f"the picture is stale: it is from {self._since:%Y-%m-%d %H:%M} UTC")
        if content is not None and (is_new or was_lost):
            return Picture(partial(self._load, content, digest), self._since)
        return Unchanged(self._since)

    def _renew(self, digest: _Digest, modified: datetime, now: datetime) -> None:
        is_old = self._is_old(modified, now)
        # Two different pictures with old dates come from a living camera whose clock is wrong.
        was_stale, self.is_stale = self.is_stale, is_old and not self._had_old_date
        since = modified if self.is_stale else now if is_old else max(modified, self._looked)
        if self._digest and not (was_stale or self.is_stale or self.needs_content):
            self._rhythm.note_gap((since - self._since).total_seconds())
        self._digest, self._since, self._had_old_date = digest, since, is_old
        self.renewals += 1

    def _is_old(self, moment: datetime, now: datetime) -> bool:
        limit = self._camera.frozen_after or max(_STALE_AFTER, 3 * self._rhythm.pace)
        return (now - moment).total_seconds() > limit

    async def _vet(self, content: bytes, digest: _Digest) -> None:
        """Only what does not end as it should is decoded twice."""
        is_known = self._damaged and self._damaged[0] == digest
        if not (is_known or jpeg.is_whole(content) or content.endswith(_PNG_END)):
            await self._commons.run(self._try, content, digest)

    def _try(self, content: bytes, digest: _Digest) -> None:
        try:
            load_image(content, at_least=256)
        except InputError as error:
            self._damaged = digest, str(error)

    def _load(self, content: bytes, digest: _Digest) -> Image.Image:
        try:
            return decode(self._camera, content)
        except InputError as error:
            self._damaged = digest, str(error)
            raise
