"""Following many cameras at once."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from roadweather.cameras.camera_list import Camera
from roadweather.cameras.watch import CameraWatch
from roadweather.inference.predictor import Predictor
from roadweather.media.parallel import usable_cores
from roadweather.schema.errors import InputError
from roadweather.schema.event import Event


class Watcher:
    """Each live camera has its own threads, so that none can stall another."""

    def __init__(self, cameras: Sequence[Camera], predictors: Sequence[Predictor]) -> None:
        self._messages: SimpleQueue[Event | Exception | None] = SimpleQueue()
        self.stop = threading.Event()
        self.watches = [CameraWatch(camera, predictors, self._messages.put) for camera in cameras]

    def run(self) -> Iterator[Event | InputError]:
        """Events and unreadable files, until all sources end or `close` is called."""
        files = ThreadPoolExecutor(usable_cores())
        for watch in self.watches:
            if watch.camera.is_live:
                threading.Thread(target=self._guard, args=[watch.follow_live], daemon=True).start()
            else:
                files.submit(self._guard, watch.follow_file)
        try:
            running = len(self.watches)
            while running and not self.stop.is_set():
                message = self._messages.get()
                if message is None:
                    running -= 1
                elif isinstance(message, Event | InputError):
                    yield message
                else:
                    raise message
        finally:
            self.stop.set()
            files.shutdown(cancel_futures=True)

    def close(self) -> None:
        self.stop.set()
        self._messages.put(None)

    def _guard(self, follow: Callable[[threading.Event], None]) -> None:
        try:
            follow(self.stop)
        except Exception as error:
            self._messages.put(error)
        self._messages.put(None)
