"""Snapshot cameras on loopback, in a process that leaves the cores to the service.

`python -m benchmarks.fleet_mock FOLDER PERIOD` prints its port. It answers:

/steady/N   a picture that renews each PERIOD seconds, with an ETag
/hanging/N  nothing, ever
/failing/N  in turn, pictures and every kind of fault
/sink       status 500
/gaps       the seconds between requests to each steady camera since the last call, as JSON
"""

import asyncio
import json
import sys
import time
from pathlib import Path

import uvloop

_PHASES = 0.618034
_FAULT_PERIODS = 15


def _answer(status: int, body: bytes = b"", *headers: str) -> bytes:
    lines = [f"HTTP/1.1 {status} -", f"Content-Length: {len(body)}", *headers, "", ""]
    return "\r\n".join(lines).encode() + body


class Cameras:
    def __init__(self, folder: Path, period: float) -> None:
        self._scenes = [
            [file.read_bytes() for file in sorted(scene.iterdir())]
            for scene in sorted(folder.iterdir())
        ]
        self._period, self._asked, self._gaps = period, dict[int, float](), list[float]()

    def answer(self, request: bytes) -> bytes | None:
        """None to stay silent, and no bytes to hang up."""
        _, kind, number, *_ = f"{request.split(b' ', 2)[1].decode()}/0".split("/")
        now, camera = time.monotonic(), int(number)
        version = int(now / self._period + camera * _PHASES)
        match kind:
            case "steady":
                if camera in self._asked:
                    self._gaps.append(now - self._asked[camera])
                self._asked[camera] = now
                if f'"{version}"'.encode() in request:
                    return _answer(304)
                return _answer(200, self._picture(camera, version), f'ETag: "{version}"')
            case "failing":
                return self._fault(camera, version)
            case "gaps":
                overdue = [now - at for at in self._asked.values() if now - at > self._period]
                gaps, self._gaps = self._gaps + overdue, []
                return _answer(200, json.dumps(gaps).encode())
            case "sink":
                return _answer(500)
        return None

    def _picture(self, scene: int, version: int) -> bytes:
        pictures = self._scenes[scene % len(self._scenes)]
        return pictures[version % len(pictures)]

    def _fault(self, camera: int, version: int) -> bytes | None:
        turn = camera + version // _FAULT_PERIODS
        picture = self._picture(turn, version)
        if turn % 3 == 0:
            return _answer(200, picture)
        faults = (
            None,
            b"",
            _answer(503),
            _answer(200, picture[: len(picture) // 2]),
            _answer(200, picture)[:50_000],
            _answer(200, b"<html>"),
            _answer(302, b"", f"Location: /failing/{camera}"),
            _answer(200, b"--frame\r\n\r\n" + picture),
            _answer(200, b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n/sink\n"),
            b"no HTTP\r\n\r\n",
        )
        return faults[turn % len(faults)]


class Connection(asyncio.Protocol):
    def __init__(self, cameras: Cameras) -> None:
        self._cameras = cameras

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        """On loopback, a request's headers come in one piece."""
        if not data.startswith((b"GET ", b"POST ")):
            return
        if answer := self._cameras.answer(data):
            self._transport.write(answer)
        elif answer is not None:
            self._transport.close()


async def _serve(cameras: Cameras) -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(cameras), "127.0.0.1", 0, backlog=4096)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    from roadweather.cameras.sources.process import prepare_process

    prepare_process()
    uvloop.run(_serve(Cameras(Path(sys.argv[1]), float(sys.argv[2]))))
