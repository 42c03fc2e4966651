import hashlib
import io
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from roadweather.data.download import build_stand_in
from roadweather.data.stand_in import SOURCES, Original, originals
from roadweather.media.drawing import jpeg_bytes
from roadweather.schema.errors import InputError
from tests.helpers import http_server

FIRST, SECOND = list(SOURCES)[:2]


@pytest.fixture
def mirror(scene):
    """(originals, URL, answers by repository, requests) of a server with two archives."""
    listed, answers, requests = [], {}, []
    places = {
        FIRST: ("weather4/train/sunny indoor", "", ""),
        SECOND: ("fog/clear/cctv", "view01", "val"),
    }
    for seed, (repo, place) in enumerate(places.items()):
        content, archive = jpeg_bytes(scene(seed=seed, size=(400, 300))), io.BytesIO()
        listed.append(
            Original(repo, "some folder/ü.jpg", hashlib.sha256(content).hexdigest(), *place)
        )
        with zipfile.ZipFile(archive, "w") as files:
            files.writestr("any-top-folder/some folder/ü.jpg", content)
        answers[repo] = [(200, archive.getvalue())]

    def answer(request):
        repo, _, file = request.path[1:].partition("/archive/")
        assert file == f"{SOURCES[repo].commit}.zip"
        requests.append(repo)
        return answers[repo].pop(0)

    with http_server(answer) as address:
        yield listed, f"http://{address}", answers, requests


def test_a_vanished_source_builds_nothing_and_a_retry_resumes(mirror):
    listed, url, answers, requests = mirror
    answers[SECOND][:0] = [(404, b""), (429, b"", {"Retry-After": "0"})]
    with pytest.raises(InputError, match=SECOND):
        build_stand_in(listed, Path("data"), url)
    assert not list(Path("data").glob("[!.]*"))

    build_stand_in(listed, Path("data"), url)
    assert requests == [FIRST, SECOND, SECOND, SECOND]
    for folder in ("weather4/train/sunny", "indoor"):
        assert Image.open(Path("data", folder, listed[0].name)).size == (256, 256)
    assert f"clear/cctv/{listed[1].name},view01,val" in Path("data/fog/cameras.csv").read_text()


def test_a_changed_file_is_refused(mirror, capfd):
    listed, url, _, _ = mirror
    with pytest.raises(InputError, match=FIRST):
        build_stand_in([listed[0]._replace(sha256="0" * 64), listed[1]], Path("data"), url)
    assert not Path("data/weather4").exists()


def test_the_users_own_data_is_kept(mirror):
    listed, url, _, _ = mirror
    Path("data/weather4").mkdir(parents=True)
    build_stand_in(listed, Path("data"), url)
    assert not list(Path("data/weather4").iterdir()) and list(Path("data/indoor").iterdir())


def test_the_manifest_lists_the_whole_set():
    folders = [folder for original in originals().values() for folder in original.folders.split()]
    assert sum(folder.startswith("weather4/train") for folder in folders) == 4000
    assert sum(folder.startswith("weather4/test") for folder in folders) == 983
    assert {original.repo for original in originals().values()} == set(SOURCES)
