"""Uploads and the guard."""

import io
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest
from PIL import Image

from roadweather import Predictor
from roadweather.media.drawing import jpeg_bytes
from roadweather.schema.errors import InputError
from roadweather.web.guard import MAX_UPLOAD_BYTES, MAX_UPLOADS
from roadweather.web.pages import tile_origin
from tests.helpers import wait_for
from tests.web.site import DEAD, camera, picture, running_site

pytestmark = pytest.mark.xdist_group("server")


@pytest.fixture
def server(site):
    return site.client


def test_an_upload_gets_the_row_that_predict_gives(server, scene):
    photo = jpeg_bytes(scene("snowy", size=(1280, 720)))
    row = server.post("/predict", files={"file": ("a.jpg", photo)}).json()
    assert row == Predictor("weather").predict(photo).to_dict() | {"path": "a.jpg"}
    assert 'label="snowy"' in server.get("/metrics").text
    assert server.get("/health").json()["status"] == "ok"
    assert "multipart/form-data" in server.get("/openapi.json").text


@pytest.mark.parametrize("kind", ["TIFF", "HEIF"])
def test_a_preview_is_a_small_jpeg_of_what_browsers_cannot_show(server, scene, kind):
    pytest.importorskip("pillow_heif").register_heif_opener()
    size = (1280, 720) if kind == "TIFF" else (128, 72)
    scene(size=size).save(file := io.BytesIO(), kind)
    preview = Image.open(io.BytesIO(server.post("/preview", files={"file": file}).content))
    assert (preview.format, preview.width) == ("JPEG", min(640, size[0]))
    assert "not an image" in server.post("/preview", files={"file": b"text"}).json()["detail"]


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


def test_other_sites_may_not_post(site):
    cases = [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": site.url}, 200),
        ({"Origin": "https://proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
    ]
    for headers, status in cases:
        response = site.client.post("/preview", files={"file": picture()}, headers=headers)
        assert response.status_code == status, headers


def test_without_the_token_only_the_page_and_a_nameless_health_are_served(cli):
    assert "needs a token" in cli("serve", "--host", "0.0.0.0", "--model", "none", code=1).err
    with running_site(token="sesame") as site:
        site.show(camera("summit", DEAD, reason="refused"), camera("bridge"))
        site.fleet.problems = ["cameras.csv, row 3: summit has no source"]
        paths = site.client.get("/openapi.json", headers={"Authorization": "Bearer sesame"}).json()
        private = [*paths["paths"].keys() - {"/health"}, "/wall", "/wall/camera", "/openapi.json"]
        for path in private:
            response = site.client.get(path, headers={"Authorization": "Bearer wrong"})
            assert response.status_code == 401, path
        for path in ("/", "/static/main.js", "/health"):
            response = site.client.get(path)
            assert (response.status_code, "summit" in response.text) == (200, False)
        assert site.client.get("/static/..%2Fcameras/history").status_code == 404
        for path in ("/cameras", "/health"):
            assert (
                "summit" in site.client.get(path, headers={"Authorization": "Bearer sesame"}).text
            )


def test_the_page_may_load_nothing_from_elsewhere_and_run_no_inline_script(server):
    page = server.get("/")
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'self';")
    assert "unsafe" not in policy and "http" not in policy
    assert server.get("/", headers={"If-None-Match": page.headers["ETag"]}).status_code == 304


@pytest.mark.parametrize(
    "pattern",
    [
        "tiles.example/{z}/{x}/{y}.png",
        "https://tiles.example/{z}/{x}.png?key=SECRET",
        "https://{s}.tiles.example/{z}/{x}/{y}.png",
        "https://user:SECRET@tiles.example/{z}/{x}/{y}.png",
        "https://tiles.example; script-src */{z}/{x}/{y}",
        "https://tiles.example:99999/{z}/{x}/{y}",
    ],
)
def test_a_bad_tile_pattern_is_refused_without_being_quoted(pattern):
    with pytest.raises(InputError, match="--tiles must look like") as refusal:
        tile_origin(pattern)
    assert "SECRET" not in str(refusal.value)
