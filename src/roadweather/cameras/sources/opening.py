"""The way in: a feed for any camera."""

from typing import Self

from roadweather.cameras.camera import Camera
from roadweather.cameras.sources.commons import Commons
from roadweather.cameras.sources.feed import Feed
from roadweather.cameras.sources.process import prepare_process
from roadweather.cameras.sources.recordings import ReplayFeed, VideoFeed
from roadweather.cameras.sources.uploads import FolderFeed, PictureFeed
from roadweather.cameras.sources.urls import HttpFeed, StreamFeed

__all__ = ["Feed", "Sources"]


class Sources:
    """Holds the HTTP client and the limits that all feeds share. Close the feeds before it.

    Unless `is_patient`, feeds start at once and the first failure is `Trouble`.
    """

    def __init__(self, is_patient: bool = True) -> None:
        self._commons = Commons(is_patient)

    async def __aenter__(self) -> Self:
        prepare_process()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._commons.close()

    def follow(self, camera: Camera) -> Feed:
        match camera.kind:
            case "video":
                return VideoFeed(camera, self._commons)
            case "picture":
                return PictureFeed(camera, self._commons)
            case "folder":
                return (FolderFeed if camera.follow else ReplayFeed)(camera, self._commons)
        is_http = camera.source.get_secret_value().lower().startswith(("http://", "https://"))
        return (HttpFeed if is_http else StreamFeed)(camera, self._commons)
