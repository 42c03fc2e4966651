"""`serve` with thousands of snapshot cameras, and with cameras and sinks that keep failing.

ROADWEATHER_BENCH_CAMERAS sets the size of the fleet, and ROADWEATHER_BENCH_MINUTES how long
the failures last.
"""

import os
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil
from PIL import Image

from benchmarks import inputs
from benchmarks.harness import WORK, Rows
from benchmarks.serving import background, first_match, running_server, verdicts

_CAMERAS = int(os.environ.get("ROADWEATHER_BENCH_CAMERAS", 5000))
_MINUTES = float(os.environ.get("ROADWEATHER_BENCH_MINUTES", 3.5))
_ON_TIME = 1.05


def snapshots(count: int = _CAMERAS, period: float = 60) -> Rows:
    return _fleet(count, 0, period)


def hanging(count: int = _CAMERAS, period: float = 60) -> Rows:
    return _fleet(count, count // 5, period)


def _fleet(count: int, hung: int, period: float) -> Rows:
    """All on one host. The first round is left out, and the next two are measured."""
    with _mock(period) as address:
        kinds = ["hanging"] * hung + ["steady"] * (count - hung)
        listed = _write_list([f"{address}/{kind}/{n}" for n, kind in enumerate(kinds)], period)
        with running_server("--model", "road", "--cameras", listed) as (port, process):
            first_round = _sample(process, 1.15 * period)
            httpx.get(f"{address}/gaps")
            end = time.monotonic() + 2 * period
            before = sum(verdicts(port))
            process.cpu_percent()
            samples = np.vstack([first_round, _sample(process, end - time.monotonic())])
            cores = process.cpu_percent() / 100
            judged = sum(verdicts(port)) - before
            gaps = np.array(httpx.get(f"{address}/gaps").json())
    megabytes, threads = samples.max(axis=0)
    on_time = np.mean(gaps <= _ON_TIME * period)
    columns = {
        "720p snapshot cameras, all heads": f"{count:,}",
        "hanging": f"{hung:,}",
        "pictures judged": f"{min(1, judged / (2 * (count - hung))):.1%}",
        f"within {(_ON_TIME - 1) * period:.0f} s of due": f"{on_time:.1%}",
        "cores used": f"{cores:.2f}",
        "peak MB": f"{megabytes:.0f}",
        "threads": f"{threads:.0f}",
    }
    return [list(columns), list(columns.values())]


def failures(count: int = 150, minutes: float = _MINUTES) -> Rows:
    """Asked each second, a camera fails as often in a minute as a real one in an hour."""
    with _mock(period=1) as address, socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{unheard.getsockname()[1]}"
        sources = [f"{address}/failing/{number}" for number in range(count - count // 10)]
        sources += [f"rtsp://{closed}/{number}" for number in range(count // 10)]
        sinks = ("--webhook", f"{address}/sink", "--mqtt", f"mqtt://{closed}")
        words = ("--model", "road", "--cameras", _write_list(sources, every=1), *sinks)
        with running_server(*words) as (_, process):
            samples = _sample(process, 60 * minutes)
            events = len((WORK / "serve.out").read_bytes().splitlines())
    quarters = [f"{np.median(part):.0f}" for part in np.array_split(samples[:, 0], 4)]
    return [
        ["Failing cameras, two dead sinks", "minutes", "events", "MB in each quarter", "threads"],
        [
            str(count),
            f"{minutes:g}",
            f"{events:,}",
            ", ".join(quarters),
            f"{samples[:, 1].max():.0f}",
        ],
    ]


def _sample(process: psutil.Process, seconds: float) -> np.ndarray:
    """Megabytes and threads, twice a second."""
    samples, end = [], time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(0.5, left))
        samples.append((process.memory_info().rss / 2**20, process.num_threads()))
    return np.array(samples)


def _write_list(sources: list[str], every: float) -> Path:
    rows = (f"c{number},{source},{every}\n" for number, source in enumerate(sources))
    (file := WORK / "fleet.csv").write_text("name,source,every\n" + "".join(rows))
    return file


@contextmanager
def _mock(period: float) -> Iterator[str]:
    command = (sys.executable, "-m", "benchmarks.fleet_mock", _scenes(), period)
    with background("mock", *command) as process:
        yield f"http://127.0.0.1:{first_match(process, WORK / 'mock.out', r'(\d+)\n')}"


def _scenes() -> Path:
    """Eight views, each as four 720p pictures whose noise gives them a camera's size in bytes."""
    folder, rng = WORK / "720p", np.random.default_rng(0)
    files = sorted(inputs.small_photos().rglob("*.jpg"))
    for scene, file in enumerate(files[:: len(files) // 8][:8]):
        (folder / str(scene)).mkdir(parents=True, exist_ok=True)
        view = np.asarray(Image.open(file).convert("RGB").resize((1280, 720)))
        for number in range(len(list((folder / str(scene)).iterdir())), 4):
            noisy = (view + rng.normal(0, 4, (720, 1280, 1))).clip(0, 255).astype(np.uint8)
            Image.fromarray(noisy).save(folder / str(scene) / f"{number}.jpg", quality=80)
    return folder
