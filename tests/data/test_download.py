import csv
import hashlib
import io
import zipfile
from pathlib import Path
from urllib.parse import unquote

import pytest
from PIL import Image

from roadweather.data.download import build_stand_in
from roadweather.data.stand_in import (
    LABELLED_PARTS,
    SOURCES,
    Original,
    is_non_commercial,
    label_table,
    originals,
)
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


def test_a_vanished_source_holds_back_only_its_folders_and_a_retry_resumes(mirror):
    listed, url, answers, requests = mirror
    answers[SECOND][:0] = [(404, b""), (429, b"", {"Retry-After": "0"})]
    with pytest.raises(InputError, match=f"build fog, because of {SECOND}"):
        build_stand_in(listed, Path("data"), url)
    assert {path.name for path in Path("data").glob("[!.]*")} == {"weather4", "indoor"}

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


def test_only_the_named_folders_are_downloaded(mirror):
    listed, url, _, requests = mirror
    with pytest.raises(InputError, match="choose from fog, indoor, weather4"):
        build_stand_in(listed, Path("data"), url, only=["frog"])
    build_stand_in(listed, Path("data"), url, only=["indoor"])
    assert requests == [FIRST]
    assert [path.name for path in Path("data").glob("[!.]*")] == ["indoor"]


def test_camera_frames_get_their_size_name_and_labels_from_any_commit(scene):
    frame, dated = (jpeg_bytes(scene(seed=seed, size=(720, 480))) for seed in range(2))
    old = Original(FIRST, "a #1.jpg", hashlib.sha256(frame).hexdigest(), "cameras/valley", "", "")
    new = Original(FIRST, "b.jpg", hashlib.sha256(dated).hexdigest(), "highway/day", "", "")
    listed = [
        old._replace(size=(400, 267), commit="0ld"),
        new._replace(size=(480, 320), saved_as="08-00.jpg"),
    ]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("top/b.jpg", dated)
    answers = {
        f"/{FIRST}/archive/{SOURCES[FIRST].commit}.zip": [archive.getvalue()],
        f"/{FIRST}/raw/0ld/a #1.jpg": [b"another file", frame],
    }
    with http_server(lambda request: (200, answers[unquote(request.path)].pop(0))) as address:
        with pytest.raises(InputError, match=FIRST):
            build_stand_in(listed, Path("data"), f"http://{address}")
        build_stand_in(listed, Path("data"), f"http://{address}")
    assert Image.open(Path("data/cameras/valley", old.name)).size == (400, 267)
    assert Image.open("data/highway/day/08-00.jpg").size == (480, 320)
    for part in LABELLED_PARTS:
        assert Path("data", part, "labels.csv").read_bytes() == label_table(part)


@pytest.mark.parametrize(("part", "frames"), [("cameras", 2833), ("highway", 1088)])
def test_a_label_table_has_one_row_for_each_frame(part, frames):
    rows = csv.DictReader(label_table(part).decode().splitlines())
    built = [f"{o.folders}/{o.name}" for o in originals().values() if part in o.parts]
    assert sorted(f"{part}/{row['path']}" for row in rows) == sorted(built)
    assert len(built) == frames


def test_of_the_cameras_only_suwon_is_non_commercial():
    barred = {o.folders for name, o in originals().items() if is_non_commercial(Path(name))}
    assert {folder for folder in barred if folder.startswith("cameras")} == {"cameras/suwon"}


def test_the_manifest_lists_the_whole_set():
    folders = [folder for original in originals().values() for folder in original.folders.split()]
    assert sum(folder.startswith("weather4/train") for folder in folders) == 4000
    assert sum(folder.startswith("weather4/test") for folder in folders) == 983
    assert {original.repo for original in originals().values()} == set(SOURCES)
