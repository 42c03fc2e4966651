import json
import logging
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av
import pytest

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "roadweather"]
_QUICK = [
    "data.scenes=10",
    "data.batch_size=8",
    "trainer.max_epochs=1",
    "logger=none",
    "export=null",
]
TINY = ["data=demo", "data.image_size=32", "data.frame_size=48", *_QUICK]
FOG = ["data=synthetic_fog", "data.demo=true", "data.block_size=16", "data.frame_size=48", *_QUICK]
FOLDER = ["data=folder", *TINY[1:3], *_QUICK[1:]]
SWEEP = ["train", "-m", *TINY, "hydra.sweep.dir=sweep"]


def run_in_process(words):
    from roadweather.cli.main import main

    logging.getLogger("roadweather").handlers.clear()  # they hold an earlier test's stream
    try:
        main([str(word) for word in words])
    except SystemExit as stop:
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    return 0


def config_of(*words):
    from hydra import compose, initialize_config_dir

    from roadweather.runs.job import plain_config
    from roadweather.runs.launch import CONF

    with initialize_config_dir(str(CONF)):
        config = compose("train", list(words), return_hydra_config=True)
        return plain_config(config, config.hydra)


def data_of(*words):
    from roadweather.runs.assembly import build_data

    config = config_of(*words)
    return build_data(config["data"], config["seed"])


def card_of(checkpoint):
    from roadweather.training.finetune import read_source

    return read_source(Path(checkpoint))[0]


def jobs(folder="sweep"):
    """Of the one sweep in a folder, the newest command's first."""
    from roadweather.runs.folder import RunFolder

    (plan,) = Path(folder).glob("*.sweep.json")
    return [RunFolder(Path(folder, job["folder"])) for job in json.loads(plan.read_text())["jobs"]]


def run_process(*words, **options):
    return subprocess.run(
        [*COMMAND, *map(str, words)], capture_output=True, text=True, timeout=300, **options
    )


@contextmanager
def background(command, **options):
    process = subprocess.Popen(list(map(str, command)), text=True, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()
        for pipe in filter(None, (process.stdout, process.stderr)):
            pipe.close()


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def metrics(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def weights(checkpoint):
    import torch

    return torch.load(checkpoint, weights_only=True)["state_dict"]


def same_weights(first, second):
    first, second = weights(first), weights(second)
    return first.keys() == second.keys() and all(first[key].equal(second[key]) for key in first)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def http_server(answer):
    """A server on loopback. `answer(request)` gives (status, body) or (status, body, headers)."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body, *headers = answer(self)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_HEAD = do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def write_video(path, images, rate=5, key_interval=250, rotation=0):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(
            "libx264", rate, options={"g": str(key_interval), "preset": "veryfast"}
        )
        stream.codec_context.width, stream.codec_context.height = images[0].size
        if rotation:
            stream.set_display_rotation(rotation)
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode(None))
    return path


@contextmanager
def browser_page():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium, which .ci/run installs")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        yield browser.new_page(viewport={"width": 1280, "height": 800})
        browser.close()
