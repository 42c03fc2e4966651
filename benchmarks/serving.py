"""The server under 16 clients, and under many cameras. All traffic stays on loopback."""

import json
import re
import selectors
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from itertools import cycle
from pathlib import Path
from urllib.request import urlopen

import av
import httpx
import numpy as np
import psutil
from PIL import Image

from benchmarks import inputs
from benchmarks.harness import ENVIRONMENT, ROADWEATHER, WORK, Rows, call

_CLIENTS, _SECONDS, _FPS = 16, 5, 25


@contextmanager
def background(name: str, *command: object) -> Iterator[subprocess.Popen[bytes]]:
    """Its output goes to NAME.out and NAME.err, since a pipe that fills would hold it up."""
    with (
        (WORK / f"{name}.out").open("w") as out,
        (WORK / f"{name}.err").open("w") as err,
        subprocess.Popen(
            list(map(str, command)), env=ENVIRONMENT, cwd=WORK, stdout=out, stderr=err
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def first_match(process: subprocess.Popen[bytes], file: Path, pattern: str) -> str:
    while not (match := re.search(pattern, file.read_text())):
        if process.poll() is not None:
            raise SystemExit(f"{process.args} failed:\n{file.with_suffix('.err').read_text()}")
        time.sleep(0.1)
    return match[1]


@contextmanager
def running_server(
    *words: object, state: Path | None = None
) -> Iterator[tuple[int, psutil.Process]]:
    if not state:
        shutil.rmtree(state := WORK / "state", ignore_errors=True)
    command = (*ROADWEATHER, "serve", "--port", "0", "--state", state, *words)
    with background("serve", *command) as process:
        port = first_match(process, WORK / "serve.err", r"Serving on \S+:(\d+)\n")
        yield int(port), psutil.Process(process.pid)


def verdicts(port: int) -> list[int]:
    with urlopen(f"http://127.0.0.1:{port}/cameras") as answer:
        return [camera["verdicts"] for camera in json.load(answer)]


def _upload_rate(port: int, folder: Path) -> float:
    """Plain sockets, because the clients share the server's cores."""
    requests = []
    for file in sorted(folder.rglob("*.jpg"))[:200]:
        request = httpx.Request(
            "POST", "http://localhost/predict", files={"file": file.read_bytes()}
        )
        headers = b"".join(b"%s: %s\r\n" % pair for pair in request.headers.raw)
        requests.append(b"POST /predict HTTP/1.1\r\n" + headers + b"\r\n" + request.read())
    upcoming, answered = cycle(requests), 0
    with selectors.DefaultSelector() as selector, ExitStack() as clients:
        for _ in range(_CLIENTS):
            client = clients.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.sendall(next(upcoming))
            selector.register(client, selectors.EVENT_READ, client)
        end = time.perf_counter() + _SECONDS
        while time.perf_counter() < end:
            for key, _ in selector.select(1):
                answer = key.data.recv(65536)
                answered += answer.startswith(b"HTTP/1.1 200")
                if answer.endswith(b"}"):
                    key.data.sendall(next(upcoming))
    return answered / _SECONDS


def server() -> Rows:
    model, rows = (
        inputs.int8_model("resnet15"),
        [["Photos/s, int8 ResNet15", "`serve`, 16 clients", "`predict`", "share", "must / aim"]],
    )
    for size, folder in (("256 px", inputs.small_photos()), ("1080p", inputs.large_photos())):
        with running_server("--model", model) as (port, _):
            served = _upload_rate(port, folder)
        direct = call("inference", "predict", folder, model)
        rows.append(
            [size, f"{served:,.0f}", f"{direct:,.0f}", f"{served / direct:.0%}", "50% / 75%"]
        )
    return rows


def _publish(url: str, key_seconds: int, stop: threading.Event) -> None:
    """Loop a panning 720p clip at 2 Mbit/s. Encoded once, to leave the cores to the server."""
    picture = np.asarray(Image.open(inputs.large_photos() / "0.jpg"))
    with (
        suppress(av.FFmpegError),
        av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output,
    ):
        stream = output.add_stream(
            "libx264",
            _FPS,
            options={
                "g": str(_FPS * key_seconds),
                "tune": "zerolatency",
                "preset": "veryfast",
                "b": "2M",
            },
        )
        stream.codec_context.width, stream.codec_context.height = 1280, 720
        packets = [
            (bytes(packet), packet.is_keyframe)
            for step in range(4 * _FPS)
            for packet in stream.encode(
                av.VideoFrame.from_ndarray(picture[:720, step : step + 1280].copy(), "rgb24")
            )
        ]
        start = time.perf_counter()
        for number, (content, is_key) in enumerate(cycle(packets)):
            if stop.wait(start + number / _FPS - time.perf_counter()):
                return
            packet = av.Packet(content)
            packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, _FPS), is_key
            packet.pts = packet.dts = number
            output.mux(packet)


@contextmanager
def rtsp_stream(key_seconds: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    off = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    (WORK / "mediamtx.yml").write_text(
        f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{off}paths: {{all_others: }}\n"
    )
    url, stop = f"rtsp://127.0.0.1:{port}/road", threading.Event()
    with background("mediamtx", "mediamtx", "mediamtx.yml"):
        time.sleep(1)
        threading.Thread(target=_publish, args=(url, key_seconds, stop), daemon=True).start()
        time.sleep(3)
        yield url
        stop.set()


def cameras(cases: tuple[tuple[int, int], ...] = ((16, 2), (50, 1), (100, 1))) -> Rows:
    """Each case is a number of streams, and the seconds between their key frames."""
    if not shutil.which("mediamtx"):
        raise SystemExit("the camera benchmark needs mediamtx on PATH")
    rows = [
        [
            "720p H.264 cameras, `weather` and `fog`",
            "key frame every",
            "verdicts/s, slowest camera",
            "cores used",
            "MB",
            "threads",
        ]
    ]
    for count, key_seconds in cases:
        with rtsp_stream(key_seconds) as url:
            (WORK / "cameras.yaml").write_text(
                "".join(f"c{number}: {url}\n" for number in range(count))
            )
            with running_server("--cameras", "cameras.yaml") as (port, process):
                counts = []
                for pause in (8, 20):
                    process.cpu_percent()
                    time.sleep(pause)
                    counts.append(verdicts(port))
                slowest, cores = np.diff(counts, axis=0).min() / pause, process.cpu_percent() / 100
                rows.append(
                    [
                        str(count),
                        f"{key_seconds} s",
                        f"{slowest:.2f}",
                        f"{cores:.2f}",
                        f"{process.memory_info().rss / 2**20:.0f}",
                        str(process.num_threads()),
                    ]
                )
    return rows
