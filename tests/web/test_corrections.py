import csv
import io
import zipfile
from pathlib import Path

import pytest

from roadweather.media.drawing import jpeg_bytes
from tests.web.site import camera, picture, running_site


@pytest.fixture
def site():
    with running_site() as site:
        site.show(camera("bridge"), camera('=Süd, "1"'))
        yield site


def correct(site, head, label, jpeg=None, name="bridge"):
    fields = {"camera": name, "head": head, "label": label}
    return site.client.post("/corrections", data=fields, files={"file": jpeg or picture()})


def unzip(site):
    zipfile.ZipFile(io.BytesIO(site.client.get("/corrections.zip").content)).extractall()
    with Path("corrections/labels.csv").open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


def test_the_download_has_a_row_for_each_picture_with_the_last_word_on_each_head(site):
    assert site.client.get("/corrections.zip").status_code == 404
    for head, label, seed in [
        ("fog", "foggy", 1),
        ("weather", "sunny", 1),
        ("fog", "clear", 1),
        ("surface", "wet", 2),
        ("surface", "", 2),
    ]:
        assert correct(site, head, label, picture(seed)).status_code == 201
    correct(site, "visibility", "1.125", picture(3), '=Süd, "1"')
    first, second = unzip(site)
    assert Path("corrections", first.pop("path")).read_bytes() == picture(1)
    assert first == {
        "camera": "bridge",
        "split": "train",
        "fog": "clear",
        "visibility": "",
        "weather": "sunny",
    }
    assert (second["camera"], second["visibility"]) == ('\'=Süd, "1"', "1.1250")
    labels = [each["label"] for each in site.client.get("/corrections").json()]
    assert labels == ["sunny", "clear", "1.1250"]


def test_what_training_could_not_take_is_refused(site):
    cases = [
        (("fog", "misty"), 422, "clear, foggy"),
        (("smog", "clear"), 422, "only the heads"),
        (("fog", "clear", picture(), "unknown"), 404, "no camera"),
        (("fog", "clear", b"text"), 422, "JPEG"),
        (("fog", "clear", picture()[:900]), 422, "damaged"),
        *((("visibility", n), 422, "positive number") for n in ("0", "nan", "inf", "under_200")),
    ]
    for arguments, status, cause in cases:
        response = correct(site, *arguments)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True)
    assert "missing" in site.client.post("/corrections", files={"file": picture()}).text
    assert site.client.get("/corrections").json() == []


def test_fine_tuning_learns_even_two_corrections_as_downloaded(site, scene, cli):
    photos = [jpeg_bytes(scene("foggy", seed)) for seed in range(2)]
    correct(site, "fog", "clear", photos[0])
    correct(site, "visibility", "800", photos[1], '=Süd, "1"')
    unzip(site)
    words = ["data=folder", "data.root=corrections/labels.csv", "recipe=finetune"]
    told = cli("train", *words, "trainer.max_epochs=1", "logger=none", "export=null")
    assert "Training on 2 photos" in told.out + told.err
    assert all(f"The head {head} learnt" in told.out + told.err for head in ("fog", "visibility"))
