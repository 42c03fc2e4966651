"""One camera's week among a million events, through the API of a running server."""

import random
import shutil
import time
from datetime import UTC, datetime, timedelta
from itertools import batched
from statistics import median

import httpx

from benchmarks.harness import WORK, Rows
from benchmarks.serving import running_server
from roadweather.schema.event import Event
from roadweather.sinks.database import Database
from roadweather.sinks.recorder import Recorder
from roadweather.sinks.state_folder import StateFolder

_CAMERAS, _DAYS, _ASKED = 500, 30, 20


def history(count: int = 1_000_000) -> Rows:
    shutil.rmtree(state := WORK / "history", ignore_errors=True)
    now, rng = datetime.now(UTC), random.Random(0)
    recorder = Recorder(database := Database(StateFolder(state), print))
    database.open()
    for numbers in batched(range(count), 10_000, strict=False):
        for number in numbers:
            moment = now - timedelta(days=_DAYS * (1 - number / count))
            record = {
                "id": f"{number:08x}{rng.getrandbits(96):024x}",
                "camera": f"c{rng.randrange(_CAMERAS)}",
                "model": "fog",
                "time": moment.isoformat(timespec="milliseconds"),
                "previous": "clear",
                "state": "foggy",
                "confidence": 0.97,
            }
            recorder.waiting.append(Event(record, None, is_live=True))
        recorder.write()
    database.close()

    since, seconds, found = (now - timedelta(days=7)).isoformat(), [], []
    with running_server(state=state) as (port, _), httpx.Client() as client:
        for camera in range(_ASKED):
            start = time.perf_counter()
            url = f"http://127.0.0.1:{port}/cameras/c{camera}/history"
            found.append(len(client.get(url, params={"since": since}).raise_for_status().json()))
            seconds.append(time.perf_counter() - start)
    columns = {
        "Stored events": f"{count:,}",
        "in a camera's week": f"{median(found):.0f}",
        "ms, median": f"{1000 * median(seconds):.0f}",
        f"ms, slowest of {_ASKED}": f"{1000 * max(seconds):.0f}",
    }
    return [list(columns), list(columns.values())]
