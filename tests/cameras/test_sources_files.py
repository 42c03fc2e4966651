import asyncio
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from roadweather.cameras.sources import rhythm, stills, uploads
from roadweather.cameras.sources.readings import Picture, Trouble, Unchanged
from roadweather.media.times import picture_time
from roadweather.schema.errors import InputError
from tests.cameras.mock_cameras import (
    asynchronous,
    encoded,
    first,
    following,
    level_of,
    next_of,
    picture,
)
from tests.helpers import write_video

MORNING = datetime(2020, 2, 2, 8, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(rhythm, "_FIRST_RETRY", 0.01)
    monkeypatch.setattr(rhythm, "_GRACE", 0.05)
    monkeypatch.setattr(uploads, "_SCAN_SHARE", 1)


def write(name, content, written=None):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    if written:
        os.utime(path, (written.timestamp(),) * 2)
    return path


def with_exif(level, text, zone=None):
    exif = Image.Exif()
    fields = exif.get_ifd(ExifTags.IFD.Exif)
    fields[ExifTags.Base.DateTimeOriginal] = text
    if zone:
        fields[ExifTags.Base.OffsetTimeOriginal] = zone
    return encoded(level, exif=exif)


@pytest.mark.parametrize(("format", "zeros"), [("JPEG", 0), ("JPEG", 900), ("PNG", 0), ("WEBP", 0)])
@asynchronous
async def test_an_overwritten_picture_is_followed_past_half_written_uploads(format, zeros):
    path, whole = write(f"latest.{format}", encoded(100, format)), encoded(150, format)
    async with following(path, every=0.01) as feed:
        assert level_of(await anext(feed)) == 100
        assert isinstance(await anext(feed), Unchanged) and feed.kind == "picture"
        write(path, whole[: len(whole) * 2 // 3] + bytes(zeros))
        asyncio.get_running_loop().call_later(0.15, write, path, whole)
        assert level_of(await anext(feed)) == 150


@asynchronous
async def test_a_picture_that_stays_broken_or_goes_is_trouble(monkeypatch):
    monkeypatch.setattr(stills, "UPLOAD_GRACE", 0.05)
    path = write("latest.jpg", encoded(100))
    async with following(path, every=0.01) as feed:
        await anext(feed)
        write(path, encoded(150)[:900])
        assert "damaged" in (await anext(feed)).reason
        path.unlink()
        assert await anext(feed) == Trouble("no such file or directory")
        write(path, encoded(100))
        assert level_of(await anext(feed)) == 100


@asynchronous
async def test_an_old_upload_is_stale_until_another_comes():
    path = write("latest.jpg", encoded(100), MORNING)
    async with following(path, every=0.01) as feed:
        assert "stale" in (await anext(feed)).reason
        write(path, encoded(150), MORNING)
        assert level_of(await anext(feed)) == 150


@asynchronous
async def test_a_followed_folder_gives_its_newest_whole_picture():
    (folder := Path("uploads").absolute()).mkdir()
    async with following(folder, follow=True, every=0.01) as feed:
        assert await anext(feed) == Trouble("the folder has no picture")
        write("uploads/a/2020-02-02-08-05.jpg", encoded(100))
        write("uploads/a/2020-02-02-08-00.jpg", encoded(50))
        for ignored in (".b.jpg", "b.jpg.part", "labels.csv"):
            write(f"uploads/{ignored}", encoded(200))
        assert level_of(await anext(feed)) == 100
        write("uploads/b/2020-02-02-08-10.jpg", encoded(150)[:900])
        assert isinstance(await anext(feed), Unchanged)
        write("uploads/b/2020-02-02-08-10.jpg", encoded(150))
        assert level_of(await anext(feed)) == 150
        Path("uploads/b/2020-02-02-08-10.jpg").unlink()
        assert not isinstance(await anext(feed), Trouble)


@asynchronous
async def test_a_picture_from_the_future_does_not_hide_later_ones():
    write("uploads/1.jpg", encoded(50), datetime.now(UTC) + timedelta(days=9))
    async with following(Path("uploads").absolute(), follow=True, every=0.01) as feed:
        assert level_of(await anext(feed)) == 50
        write("uploads/2.jpg", encoded(100))
        assert level_of(await next_of(Picture, feed)) == 100


@pytest.mark.parametrize(
    ("name", "exif", "minutes"),
    [
        ("cam_20200202_0801.jpg", ("2021:01:01 00:00:00",), 1),
        ("2020/02/02/08-02.jpg", None, 2),
        ("1580630580.jpg", None, 3),
        ("cam-1580630580000.jpg", None, 3),
        ("IMG_1.jpg", ("2020:02:02 08:04:00",), 4),
        ("2020-02-02/IMG_1.jpg", ("2020:02:02 10:05:00", "+02:00"), 5),
        ("IMG_1.jpg", ("0000:00:00 00:00:00",), 9),
        ("2020-02-02/IMG_1.jpg", None, 9),
        ("2020-02-03-00-00.jpg", None, 16 * 60),
    ],
)
def test_a_pictures_time_is_its_name_then_its_exif_then_its_files(name, exif, minutes):
    content = with_exif(100, *exif) if exif else encoded()
    path = write(f"2001-01-01/camera/{name}", content, MORNING + timedelta(minutes=9))
    folder = Path("2001-01-01/camera").absolute()
    assert picture_time(path, folder) == MORNING + timedelta(minutes=minutes)


@asynchronous
async def test_a_folder_is_replayed_in_the_order_of_its_times_and_then_ends():
    write("days/z/2020-02-02-08-00.jpg", encoded(50))
    write("days/photo.jpg", with_exif(100, "2020:02:02 08:03:00"))
    write("days/a/last.png", encoded(150, "PNG"), MORNING + timedelta(minutes=6))
    write("days/labels.csv", b"path,label\n")
    async with following(Path("days").absolute()) as feed:
        found = [(level_of(each), (each.time - MORNING).seconds) async for each in feed]
    assert found == [(50, 0), (100, 180), (150, 360)] and feed.pace == 180
    async with following(Path("days").absolute(), every=300) as feed:
        assert [level_of(each) async for each in feed] == [50, 150]


@asynchronous
async def test_an_empty_folder_cannot_be_replayed():
    Path("days").mkdir()
    with pytest.raises(InputError, match="has no pictures"):
        await first(Path("days").absolute())


@asynchronous
async def test_a_video_gives_its_seconds_and_is_reduced_unless_cropped():
    path = Path(write_video("a.mp4", [picture(100, (768, 576))] * 3, rate=1)).absolute()
    async with following(path) as feed:
        found = [(each.time, each.load().size) async for each in feed]
    assert found == [(seconds, (683, 512)) for seconds in (0, 1, 2)]
    async with following(path, crop=(0, 0, 1, 0.5)) as feed:
        assert (await anext(feed)).load().size == (768, 576)
