import json
import select
import socketserver
import sys
import threading
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from email import message_from_bytes, policy

from roadweather.schema.event import Event
from roadweather.schema.heads import Choice
from roadweather.schema.status import CameraStatus, FleetStatus, HeadStatus
from tests.helpers import ROOT, http_server, wait_for

HEADS = [Choice("fog", ["clear", "foggy"]), Choice("weather", ["foggy", "snowy", "sunny"])]


def fleet_of(*names, is_live=True, groups=None):
    def camera(name):
        heads = {head.name: HeadStatus(head) for head in HEADS}
        return CameraStatus(name, heads, (groups or {}).get(name), is_live=is_live)

    return FleetStatus({name: camera(name) for name in names})


def event(state, previous=None, camera="pass", picture=None, is_live=True, **fields):
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    record = {"id": uuid.uuid4().hex, "camera": camera, "model": "fog", "time": now}
    record |= {"previous": previous, "state": state, "confidence": 0.9}
    return Event(record | fields, picture, is_live)


def play(sinks, *states, **options):
    """Emit a camera's states, of which the first is its first. Returns once they are handled."""
    events = [event(*pair, **options) for pair in zip(states, (None, *states), strict=False)]
    for each in events:
        sinks.emit(each)
    settle(sinks)
    return [each.record for each in events]


def settle(sinks):
    assert sinks._inbox.catch_up(60)


def status_of(sinks, name):
    return next((status for status in sinks.statuses() if status.name == name), None)


def stored_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def program(code):
    """A command that runs `code` in a process of its own, with these helpers and Sinks."""
    start = (
        f"import sys, time; sys.path.insert(0, {str(ROOT)!r}); from pathlib import Path\n"
        "from roadweather.sinks.relay import Sinks; from tests.sinks.parts import *\n"
    )
    return [sys.executable, "-c", start + code]


class Receiver:
    """A webhook. `status` may be a function of the posted record."""

    def __init__(self):
        self.status, self.tries, self.taken, self.requests = 200, [], [], []

    @contextmanager
    def serving(self):
        with http_server(self._answer) as self.address:
            self.url = f"http://{self.address}/hook"
            yield self

    def wait(self, count):
        wait_for(lambda: len(self.taken) >= count, 60)
        return self.taken

    def alerts(self):
        return [(alert["alert"], alert["state"]) for alert in self.taken]

    def _answer(self, request):
        status = self.status
        # On a busy machine, the request of a program that has ended can be served much later.
        if select.select([request.connection], [], [], 0)[0]:
            return 503, b""
        record = json.loads(request.body)
        self.requests.append(request)
        status = status(record) if callable(status) else status
        self.tries.append(record)
        if status == 200:
            self.taken.append(record)
        return status, b""


@contextmanager
def tcp_server(talk):
    """`talk(reader, writer)` serves one connection."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            try:
                talk(self.rfile, self.wfile)
            except OSError:
                return

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


@contextmanager
def mail_server(mails, logins):
    """It knows no recipient called nobody."""

    def talk(reader, writer):
        writer.write(b"220 ready\r\n")
        for line in reader:
            answer = b"250 ok"
            if line.upper().startswith(b"EHLO"):
                answer = b"250-hello\r\n250 AUTH PLAIN"
            elif line.upper().startswith(b"AUTH"):
                logins.append(line.split()[2])
                answer = b"235 ok"
            elif line.upper().startswith(b"RCPT") and b"nobody" in line:
                answer = b"550 no such user"
            elif line.upper().startswith(b"DATA"):
                writer.write(b"354 go on\r\n")
                content = b"".join(iter(reader.readline, b".\r\n"))
                mails.append(message_from_bytes(content, policy=policy.default))
            writer.write(answer + b"\r\n")

    with tcp_server(talk) as address:
        yield address
