import socket
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from roadweather import Predictor
from roadweather.media.drawing import jpeg_bytes
from roadweather.web.guard import MAX_UPLOAD_BYTES, MAX_UPLOADS
from tests.helpers import COMMAND, background, browser_page, wait_for, write_video

pytestmark = pytest.mark.xdist_group("server")
HOSTILE = "<img src=x onerror=document.title='hacked'>"


@contextmanager
def serving(*words):
    with background(
        [*COMMAND, "serve", "--port", "0", *words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        address = process.stderr.readline().split()[-1]
        assert address.startswith("http://127.0.0.1:")
        with httpx.Client(base_url=address, timeout=60) as client:
            yield client


@pytest.fixture(scope="module")
def server(weather_run, fog_run, scene, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cameras")
    write_video(folder / "road.mp4", [scene("snowy", n) for n in range(8)], rate=2)
    (folder / "cameras.yaml").write_text(f'cameras:\n  "{HOSTILE}": road.mp4\n')
    with serving(
        "--model", weather_run, "--model", fog_run, "--cameras", folder / "cameras.yaml"
    ) as client:
        yield client


def test_an_upload_gets_the_row_that_predict_gives(server, weather_run, scene):
    photo = jpeg_bytes(scene("rainy", size=(1280, 720)))
    row = server.post("/predict", files={"file": ("a.jpg", photo)}).json()
    assert row == Predictor(weather_run).predict(photo).to_dict() | {"path": "a.jpg"}
    assert 'label="rainy"' in server.get("/metrics").text
    assert server.get("/health").json()["status"] == "ok"
    assert "multipart/form-data" in server.get("/openapi.json").text


def test_bad_requests_get_a_4xx_with_the_cause(server, scene):
    photo = jpeg_bytes(scene())
    Path("photo.jpg").write_bytes(photo)
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    multipart = {"Content-Type": "multipart/form-data; boundary=b"}
    cases = [
        ({"files": {"file": ("a.jpg", photo[:3000])}}, 422, "damaged"),
        ({"data": {"file": str(Path("photo.jpg").resolve())}}, 422, "multipart field"),
        ({"files": {"file": ("a.jpg", photo)}, "params": {"model": "photo.jpg"}}, 404, "has only"),
        ({"content": b"garbage", "headers": multipart}, 400, ""),
        ({"files": {"file": ("a.jpg", bytes(MAX_UPLOAD_BYTES))}}, 413, "50 MB"),
        ({"content": iter([head, *[bytes(2**20)] * 51]), "headers": multipart}, 413, "50 MB"),
        ({"headers": {"Host": "elsewhere.example"}}, 403, "localhost"),
    ]
    for request, status, cause in cases:
        response = server.post("/predict", **request)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True)


def test_overload_gets_a_503_and_passes(server, scene):
    upload = {"files": {"file": ("a.jpg", jpeg_bytes(scene()))}}
    stalled = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n"
    stalled += b"Content-Type: multipart/form-data; boundary=b\r\nExpect: 100-continue\r\n\r\n"

    def takes_a_place():
        """The server asks for the body only of an upload that it has admitted."""
        client = sockets.enter_context(
            socket.create_connection(("127.0.0.1", server.base_url.port))
        )
        client.sendall(stalled)
        return client.recv(64).startswith(b"HTTP/1.1 100")

    with ExitStack() as sockets:
        for _ in range(MAX_UPLOADS):
            wait_for(takes_a_place)
        assert server.post("/predict", **upload).status_code == 503
        assert server.get("/health").status_code == 200
    wait_for(lambda: server.post("/predict", **upload).status_code == 200, 20)


def test_token(cli, weather_run):
    assert "needs a token" in cli("serve", "--host", "0.0.0.0", "--model", "none", code=1).err
    with serving("--model", weather_run, "--token", "sesame") as client:
        for token, status in (("wrong", 401), ("sesame", 200)):
            assert (
                client.get("/cameras", headers={"Authorization": f"Bearer {token}"}).status_code
                == status
            )


def test_page_in_chromium(server, weather_run, scene):
    with browser_page() as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(str(server.base_url))
        page.set_input_files(
            "#file",
            {
                "name": f"{HOSTILE}.jpg",
                "mimeType": "image/jpeg",
                "buffer": jpeg_bytes(scene("rainy")),
            },
        )
        page.wait_for_selector("#results .block")
        assert page.locator("#results .block").count() == 9
        assert "rainy" in page.locator("#results .verdict").first.inner_text()
        page.wait_for_selector(f"#cameras :text('{weather_run}: snowy')")
        assert page.locator("#cameras h3").inner_text() == HOSTILE
        assert page.locator("#cameras img").evaluate("image => image.naturalWidth") == 256
        assert page.title() == "roadweather"
        assert all(str(server.base_url) in url for url in requested)
