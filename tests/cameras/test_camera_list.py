import csv
import io
import json
import time
from pathlib import Path

import openpyxl
import pytest
import trustme
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roadweather.cameras import list_yaml
from roadweather.cameras.camera_list import read_cameras
from roadweather.schema.errors import InputError

SECRET = "hunter2secret"
URL = f"rtsp://u:{SECRET}@127.0.0.1/a"
AGENCY = [
    ["ID", "Source", "Name", "Roadway", "Region", "Latitude", "Longitude", "Url", "ImageUrl",
     "VideoUrl", "Model", "Altitude"],
    [7, "State DOT", "Süd, Brücke", "A1", "North", 47.25, -122.5, "http://127.0.0.1/page/7",
     "http://127.0.0.1/7.jpg", "http://127.0.0.1/7.m3u8", "Q6135", 512],
    [8, "State DOT", "Pass", "A1", "", "", "", "http://127.0.0.1/page/8", "",
     "http://127.0.0.1/8.m3u8", "", ""],
]  # fmt: skip
AGENCY_CAMERAS = [
    ("Süd, Brücke", "http://127.0.0.1/7.jpg", "North", 47.25, -122.5),
    ("Pass", "http://127.0.0.1/8.m3u8", None, None, None),
]
in_own_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(text, name="cameras.yaml", **defaults):
    Path(name).write_text(text.replace("URL", URL).replace("SECRET", SECRET))
    return read_cameras([name], defaults)


def described(listed):
    assert not listed.problems
    return [(c.name, c.source.get_secret_value(), c.group, c.lat, c.lon) for c in listed.cameras]


def names(listed):
    return [camera.name for camera in listed.cameras]


@in_own_folder
@given(
    delimiter=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    mark=st.sampled_from(".,"),
    title=st.booleans(),
    order=st.permutations(range(len(AGENCY[0]))),
)
def test_an_export_reads_the_same_however_it_was_saved(
    delimiter, ending, encoding, mark, title, order
):
    rows = [
        [str(row[at]).replace(".", mark) if isinstance(row[at], float) else row[at] for at in order]
        for row in AGENCY
    ]
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=ending).writerows(
        [["Cameras, March; final"], ["Source:", "State DOT"], []] * title + rows + [["", ""]]
    )
    Path("export.csv").write_text(text.getvalue(), encoding, newline="")
    assert described(read_cameras(["export.csv"], {})) == AGENCY_CAMERAS


def test_a_workbook_with_a_cover_sheet_and_links_behind_its_cells():
    book = openpyxl.Workbook()
    book.active.append(["Source", "State DOT"])
    book.active.append(["Updated", "March"])
    sheet = book.create_sheet("Cameras")
    for row in ([], ["All cameras"], *AGENCY):
        sheet.append([None, *row])
    sheet["J4"].hyperlink, sheet["J4"].value = AGENCY[1][8], "View"
    book.copy_worksheet(sheet).sheet_state = "hidden"
    book.save("export.xlsx")
    assert described(read_cameras(["export.xlsx"], {})) == AGENCY_CAMERAS


def test_geojson_takes_positions_from_its_points():
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row[6], row[5], 512]} if row[5] else None,
            "properties": {k: v for k, v in zip(AGENCY[0], row, strict=True) if "itude" not in k},
        }
        for row in AGENCY[1:]
    ]
    assert described(read(json.dumps({"features": features}), "a.geojson")) == AGENCY_CAMERAS
    features[0]["geometry"]["coordinates"] = [500_000, 5_200_000]
    listed = read(json.dumps({"features": [*features, 3]}), "a.geojson")
    assert names(listed) == ["Pass"]
    assert "feature 1" in listed.problems[0] and "feature 3" in listed.problems[1]


def test_every_key_means_the_same_in_each_format():
    trustme.CA().cert_pem.write_to_path("ca.pem")
    keys = {
        "name": "010", "source": URL, "crop": [0, 0.1, 1, 1], "every": 2.5, "hold": 0,
        "frozen_after": 60, "min_confidence": 0.8, "quorum": 2, "lat": -33.5, "lon": 151.25,
        "group": "NO", "models": ["fog", "surface"], "ca_file": "ca.pem", "baseline": False,
    }  # fmt: skip
    row = "010;URL;0 0,1 1 1;2,5;0;60;80%;2;33°30'S;151,25 E;NO;fog, surface;ca.pem;no"
    (camera,) = read(json.dumps([keys])).cameras
    assert camera.model_dump(mode="json") == keys | {
        "source": "**********", "ca_file": str(Path("ca.pem").absolute()), "kind": "url",
        "follow": False,
    }  # fmt: skip
    assert read(f"{';'.join(keys)}\n{row}", "a.csv").cameras == [camera]
    assert read(json.dumps({"features": [{"properties": keys}]}), "a.json").cameras == [camera]


@pytest.mark.parametrize(
    ("columns", "cells", "position"),
    [
        ("the_geom", "POINT (8.5 47.5)", (47.5, 8.5)),
        ("X,Y", "8.5,47.5", (47.5, 8.5)),
        ("X,Y", "2683000.5,1247000.5", (None, None)),
        ("lat,lng", "0,0", (None, None)),
        ("lat,lng", "N/A,N/A", (None, None)),
    ],
)
def test_positions_as_map_programs_export_them(columns, cells, position):
    assert described(read(f"url,{columns}\nURL,{cells}", "a.csv"))[0][3:] == position


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b,htp://u:SECRET@127.0.0.1/a,,,", "scheme htp"),
        ("b,rtsp://u:SECRET%40127.0.0.1/a,,,", "host"),
        ("b,127.0.0.1/s.cgi?pwd=SECRET,,,", "starts with http"),
        ("b,missing.mp4,,,", "missing.mp4"),
        ("b,,,,", "needs a source"),
        ("URL,SECRET,,,", "neither"),
        ("b,URL,1e10,,", "every"),
        ("b,URL,nan,,", "every"),
        ('b,URL,"1,000",,', "thousands"),
        ("b,URL,,95,8", "lat"),
        ("b,URL,,47,", "both lat and lon"),
        ("b,rtsp://u:12,SECRET@127.0.0.1/a,,47,8", "more cells"),
        ('"b,URL,,,', "quote"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_the_rest_go_on(row, cause):
    listed = read(f'name,source,every,lat,lon\n"a\n1",URL\n{row}\nc,URL,5\n', "a.csv")
    (problem,) = listed.problems
    assert names(listed) == ["a 1", "c"]
    assert problem.startswith("a.csv, line 4") and cause in problem and SECRET not in problem


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("evry", "5", "name it every"),
        ("Hodl", "5", "name it hold"),
        ("every (min)", "5", "in seconds"),
        ("frozen_afer", "5", "name it frozen_after"),
        ("model", "fog", "name it models"),
        ("Lattitude", "47", "name it latitude"),
        ("lat", "47", "half of a position"),
        ("hold,Hold", "1,2", "two columns"),
        ("Snapshot", "URL", "name the right one"),
    ],
)
def test_a_column_that_may_be_a_key_of_ours_is_never_ignored(column, cell, message):
    with pytest.raises(InputError, match=message):
        read(f"Image,{column}\nURL,{cell}\n", "a.csv")


def test_the_home_page_of_the_owner_is_no_source():
    rows = [f"http://127.0.0.1/,http://127.0.0.1/{number}.jpg" for number in (1, 2)]
    assert names(read("\n".join(["Source,Link", *rows]), "a.csv"))[1] == "http://127.0.0.1/2.jpg"


def test_further_columns_are_left_alone():
    others = "Status,Direction,Event,Host,Lane,Grid,Ground,Flow,Group2,Notes,Note,Kind,Last,Owner"
    assert names(read(f"name,url,{others}\na,URL{',x' * 14}", "a.csv")) == ["a"]


@pytest.mark.parametrize(
    "text",
    [
        "cameras:\n  a: {source: URL, every: 2}",
        "a:\n  Url: URL\n  every: 2\n  crop:\n  quorum: ~",
        "- {name: a, source: 'URL', every: 2, crop:}",
        "Cameras:\n- name: a\n  source: URL  # ask kim@example.org\n  every: 2",
        "a: &base {source: URL, every: 2}\nb: {<<: *base, every: 3}",
        "b: &base {source: URL, every: 3}\na: {<<: [*base], Every: 2}",
    ],
)
def test_the_forms_of_a_yaml_list(text):
    listed = read(text, every=9, hold=5)
    (camera,) = (camera for camera in listed.cameras if camera.name == "a")
    assert (camera.source.get_secret_value(), camera.every, camera.hold) == (URL, 2, 5)
    assert not listed.problems


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_as_windows_saves_it(encoding):
    Path("clips").mkdir()
    Path("clips/a.mp4").touch()
    text = "Cameras:\r\n  Brücke:\r\n    Source: clips\\a.mp4  \r\n  NO: clips\r\n  010: clips\r\n"
    Path("cameras.yaml").write_text(text, encoding, newline="")
    assert names(read_cameras(["cameras.yaml"], {})) == ["Brücke", "NO", "010"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cameras:\n  a:\n\tsource: URL", "line 3"),
        ("cameras:\n  a: URL\n  a: URL", "line 3 repeats 'a'"),
        ("cameras:\n  URL: URL\n  URL: URL", "line 3 repeats"),
        ("cameras:\n  a: {source: URL, password: SECRET}", "password"),
        ("cameras:\n  a: {source: URL, evry: 2}", "is it every"),
        ("cameras:\n  a: {source: URL, kind: video}", "unknown key kind"),
        ("cameras:\n  a: {source: URL, crop: [0, 0, 640, 480]}", "crop"),
        ("cameras:\n  a: {source: URL, hold: inf}", "hold"),
        ("cameras:\n  a: {source: URL, ca_file: cameras.yaml}", "no certificate"),
        ("cameras:\n  a: {source: URL, ca_file: missing.pem}", "ca_file"),
        ("cameras:\n  a: {source:URL}", "camera a"),
        ("cameras:\n  a: {source: rtsp://u:1,sesame,SECRET@127.0.0.1/a}", "in quotes"),
        ("cameras:\n- source: rtsp://u:SECRET #1@127.0.0.1/a", "line 2.*in quotes"),
        ("cameras:\n- source: rtsp://u:1234 #SECRET@127.0.0.1/a", "line 2.*in quotes"),
        ("cameras:\n  URL: {every: 2}", "line 2: it needs a source"),
        ("cameras:\n- URL: {every: 2}", "line 2"),
        ("cameras:\n  a: &a {source: URL, crop: *a}", "nested"),
        ("cameras:\n  a: URL\nevery: 5", "beside"),
        ("cameras:\n  a: URL\nalerts: [URL]", "line 3"),
        ("alerts: []", "no cameras"),
        ("", "needs `cameras:`"),
    ],
)
def test_a_bad_yaml_file_names_the_cause_but_no_password(text, message):
    with pytest.raises(InputError, match=message) as error:
        read(text)
    assert SECRET not in str(error.value) and "sesame" not in str(error.value)


@in_own_folder
@given(
    st.lists(st.sampled_from([*"\n\n:-,;[]{}'\"#&*", ": ", "  ", "URL", "source", "a", "name"])),
    st.sampled_from([("a.yaml", "x: URL\n"), ("a.csv", "name,source\n"), ("a.json", "")]),
)
def test_any_text_gives_cameras_or_a_message_and_never_a_password(words, file):
    try:
        listed = read(file[1] + "".join(words), file[0])
    except InputError as error:
        assert SECRET not in str(error)
    else:
        assert SECRET not in repr(listed)


def test_rules_may_stand_beside_a_table():
    Path("a.csv").write_text(f"url\n{URL}\n")
    Path("rules.yaml").write_text("alerts:\n- {cameras: [NO], for: 60}\n")
    listed = read_cameras(["a.csv", "rules.yaml"], {})
    assert listed.alerts == [{"cameras": ["NO"], "for": "60"}]
    assert listed.files == [Path("a.csv"), Path("rules.yaml")] and len(listed.cameras) == 1


@pytest.mark.parametrize("key", ["every", "hold"])
@pytest.mark.parametrize("value", [float("inf"), float("nan"), 1e10, -1])
def test_a_bad_default_is_refused_by_its_option(key, value):
    with pytest.raises(InputError, match=f"^--{key}: "):
        read_cameras([], {key: value})


def test_local_sources_are_found_beside_the_list_and_have_a_kind():
    Path("site/in").mkdir(parents=True)
    Path("site/a.mp4").touch()
    Path("site/b.JPG").touch()
    Path("site/latest").write_bytes(b"\xff\xd8\xff")
    text = "[a.mp4, b.JPG, latest, in, {source: in, follow: yes}, {source: a.mp4, follow: yes}]"
    listed = read(text, "site/cameras.yaml")
    assert [(camera.kind, camera.is_live) for camera in listed.cameras] == [
        ("video", False), ("picture", True), ("picture", True), ("folder", False), ("folder", True),
    ]  # fmt: skip
    assert listed.cameras[0].source.get_secret_value() == str(Path("site/a.mp4").absolute())
    assert "follow is for a folder" in listed.problems[0]
    assert "every" not in listed.cameras[0].model_fields_set


def test_a_model_file_is_found_beside_the_list():
    Path("site/fog").mkdir(parents=True)
    Path("site/own.onnx").touch()
    listed = read("url,models\nURL,fog;own.onnx\nURL,gone.onnx", "site/a.csv")
    assert listed.cameras[0].models == ("fog", "site/own.onnx") and "line 3" in listed.problems[0]


def test_names_are_unique_and_outlast_sorting_and_new_passwords():
    rows = [
        "1,Pass,URL", "2,Pass,URL", ",,http://u:SECRET@127.0.0.1/s.cgi?channel=1&pwd=SECRET",
        ",,http://127.0.0.1/s.cgi?channel=2", ",,http://127.0.0.1/north/1.jpg?pwd=SECRET",
        ",,http://127.0.0.1/south/1.jpg", ",URL,URL",
    ]  # fmt: skip
    first = names(read("\n".join(["id,name,url", *rows]), "a.csv"))
    again = "\n".join(["id,name,url", *rows[::-1]]).replace("SECRET", "other")
    assert names(read(again, "a.csv")) == first[::-1]
    assert first[:3] == ["Pass (1)", "Pass (2)", "http://127.0.0.1/s.cgi (channel 1)"]
    assert len(set(first)) == len(rows) and SECRET not in str(first)
    assert names(read("name,url\na,URL\na,URL\na #2,URL", "a.csv")) == ["a", "a #3", "a #2"]


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("a.csv", "Name,Image,lat,lon", "c{0},http://127.0.0.1/{0}.jpg,47.{0},8.5"),
        ("a.yaml", "cameras:", "  c{0}: {{source: 'http://127.0.0.1/{0}.jpg', every: 60}}"),
    ],
)
def test_ten_thousand_cameras_load_in_seconds(name, header, row):
    start = time.thread_time()
    listed = read("\n".join([header, *map(row.format, range(10_000))]), name)
    assert len(listed.cameras) == 10_000 and time.thread_time() - start < 8


def test_a_list_has_a_size_limit():
    with Path("a.yaml").open("wb") as file:
        file.truncate(list_yaml.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 16 MB"):
        read_cameras(["a.yaml"], {})
