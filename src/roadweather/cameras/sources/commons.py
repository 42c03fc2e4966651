"""What the feeds of one process share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from weakref import WeakValueDictionary

from roadweather.cameras.sources.limits import Gate, Host
from roadweather.cameras.sources.rhythm import Crowd
from roadweather.cameras.sources.web import Client
from roadweather.media.parallel import usable_cores

_UNJUDGED = 128


class Commons:
    def __init__(self, is_patient: bool) -> None:
        self.is_patient = is_patient
        self.client, self.crowd = Client(), Crowd()
        self.hosts: WeakValueDictionary[str, Host] = WeakValueDictionary()
        self.unjudged = Gate(_UNJUDGED)
        """Pictures on their way, or fetched and not yet judged."""
        self.open_videos = asyncio.Semaphore(usable_cores())
        # Video files can keep all but two busy, which are left for live files.
        self._pool = ThreadPoolExecutor(usable_cores() + 2, thread_name_prefix="files")

    def run[Result](
        self, work: Callable[..., Result], *arguments: object
    ) -> asyncio.Future[Result]:
        """For whatever reads a disk or decodes."""
        return asyncio.get_running_loop().run_in_executor(self._pool, work, *arguments)

    async def close(self) -> None:
        await self.client.close()
        self._pool.shutdown(wait=False, cancel_futures=True)
