"""The demo's cameras as a program: snapshots on loopback, until its standard input ends.

It prints the path of their list, which lies in a temporary folder.
"""

import csv
import os
import sys
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from roadweather.data.demo_fleet import CAMERAS

_EVERY, _HOLD = 2, 4
_BY_PATH = {f"/{number}.jpg": camera for number, camera in enumerate(CAMERAS)}
_STARTED = time.monotonic()


class _Snapshots(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        camera = _BY_PATH.get(self.path)
        picture = camera and camera.picture(time.monotonic() - _STARTED)
        with suppress(ConnectionError):
            if not picture:
                self.send_error(503 if camera else 404)
                return
            self.send_response(200)
            self.send_header("Content-Type", "image/jpeg")
            self.send_header("Content-Length", str(len(picture)))
            self.end_headers()
            self.wfile.write(picture)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _write_list(path: Path, port: int) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["name", "source", "group", "lat", "lon", "every", "hold"])
        for place, camera in _BY_PATH.items():
            source = f"http://127.0.0.1:{port}{place}"
            table.writerow(
                [camera.name, source, camera.group, camera.lat, camera.lon, _EVERY, _HOLD]
            )


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Snapshots)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with TemporaryDirectory(prefix="roadweather-demo-", ignore_cleanup_errors=True) as folder:
        _write_list(listed := Path(folder, "cameras.csv"), server.server_port)
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), os.fsencode(listed) + b"\n")
        sys.stdin.read()
    os._exit(0)  # a thread may still be drawing, where Python's own shutdown could crash it


if __name__ == "__main__":
    main()
