"""`watch` and `serve` as real processes, with cameras and a webhook on loopback."""

import json
import os
import re
import signal
import subprocess
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from roadweather.media.drawing import jpeg_bytes
from tests.helpers import COMMAND, background, http_server, json_lines, wait_for

SECRET = "hunter2secret"


@contextmanager
def started(*words, out="out.jsonl"):
    with (
        Path(out).open("w") as output,
        Path("err.txt").open("w") as errors,
        background([*COMMAND, *words, "--model", "fog"], stdout=output, stderr=errors) as process,
    ):
        yield process
    assert not re.search(f"Traceback|{SECRET}", Path("err.txt").read_text())


def printed():
    return json_lines(Path("out.jsonl").read_text().rpartition("\n")[0])


def served(path):
    address = wait_for(lambda: re.search(r"Serving on (\S+)", Path("err.txt").read_text()))[1]
    return httpx.get(address + path, timeout=60, trust_env=False).json()


def stop(process):
    process.send_signal(signal.SIGTERM)
    return process.wait(60)


@pytest.fixture
def road(scene):
    """A camera in cameras.yaml and a webhook, whose weather and outages a test sets."""

    class Road:
        weather, is_down = "sunny", False

    road, pictures = Road(), {name: jpeg_bytes(scene(name)) for name in ("sunny", "foggy")}
    road.taken, road.refused = [], []

    def answer(request):
        if request.path != "/hook":
            return 200, pictures[road.weather]
        is_down = road.is_down
        (road.refused if is_down else road.taken).append(json.loads(request.body))
        return (503 if is_down else 200), b""

    with http_server(answer) as address:
        camera = f"{{source: 'http://u:{SECRET}@{address}/a.jpg', every: 0.1, hold: 0.2}}"
        Path("cameras.yaml").write_text(f"cameras:\n  bridge: {camera}\n")
        road.serve = ["serve", "--port", "0", "--cameras", "cameras.yaml"]
        road.serve += ["--webhook", f"http://{address}/hook"]
        yield road


def test_an_alarm_arrives_after_a_kill_during_a_webhook_outage(road):
    with started(*road.serve) as process:
        wait_for(lambda: road.taken)
        road.is_down, road.weather = True, "foggy"
        alarm = wait_for(lambda: next((e for e in road.refused if e["state"] == "foggy"), None))
        process.kill()
    # The fog has lifted meanwhile, so the alarm can only come from the first run.
    road.is_down, road.weather = False, "sunny"
    with started(*road.serve) as process:
        wait_for(lambda: alarm in road.taken[:-1])
        delivered = {event["id"]: event["state"] for event in road.taken}
        assert list(delivered.values()) == ["clear", "foggy", "clear"]
        assert served("/health")["status"] == "ok"
        assert stop(process) == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_alarms_are_posted_while_standard_output_is_full(road):
    with started(*road.serve, out="/dev/full") as process:
        wait_for(lambda: road.taken)
        road.weather = "foggy"
        wait_for(lambda: road.taken[-1]["state"] == "foggy")
        assert served("/health")["status"] == "degraded"
        assert stop(process) == 1


def test_alarms_are_posted_while_nobody_reads_the_output_or_the_log(road):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with suppress(BlockingIOError):
        while os.write(writer, b" "):
            pass
    os.set_blocking(writer, True)
    with background([*COMMAND, *road.serve], stdout=writer, stderr=writer):
        wait_for(lambda: road.taken)
        road.weather = "foggy"
        assert wait_for(lambda: road.taken[-1]["state"] == "foggy")
    os.close(reader)
    os.close(writer)


def test_watch_ends_when_its_reader_has_gone(road):
    with background([*COMMAND, "watch", "cameras.yaml"], stdout=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.wait(60) == 141


def test_a_rule_for_an_unknown_camera_is_refused_before_any_event(cli, road):
    rule = f"{{cameras: tunnel, head: fog, states: foggy, notify: '{road.serve[-1]}'}}"
    Path("rules.yaml").write_text(f"alerts: [{rule}]")
    result = cli("watch", "cameras.yaml", "rules.yaml", code=1)
    assert "no camera is named 'tunnel'" in result.err and not result.out


def test_snapshots_go_on_beside_a_hanging_camera(scene):
    shown, release = [jpeg_bytes(scene("foggy"))], threading.Event()

    def answer(request):
        if request.path == "/hangs":
            release.wait(60)
        if not request.headers.get("Authorization", "").startswith("Digest"):
            return 401, b"", {"WWW-Authenticate": 'Digest realm="camera", nonce="1", qop="auth"'}
        return 200, shown[0]

    with http_server(answer) as address:
        sources = [f"http://{address}/hangs", f"http://u:{SECRET}@{address}/a.jpg"]
        with started("watch", *sources, "--every", "0.1", "--hold", "0.2") as process:
            (event,) = wait_for(lambda: [e for e in printed() if e["state"] != "no_signal"])
            assert (event["camera"], event["state"]) == (f"http://{address}/a.jpg", "foggy")
            assert stop(process) == 0
        release.set()
