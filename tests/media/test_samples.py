import csv
import io
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from roadweather.media.label_table import Wanted
from roadweather.media.samples import read_samples
from roadweather.media.tables import as_text
from roadweather.schema.errors import InputError
from roadweather.schema.names import match_class


def tree(*names):
    for name in names:
        Path("data", name).parent.mkdir(parents=True, exist_ok=True)
        Path("data", name).touch()
    return Path("data")


def described(samples):
    return [(sample.label, sample.split, sample.group) for sample in samples]


def test_case_split_names_and_litter():
    root = tree(
        "Train/Foggy/cam 1/a.JPG", "Train/Foggy/._a.JPG", "Train/Foggy/Thumbs.db", ".DS_Store",
        "Train/.ipynb_checkpoints/a.jpg", "__MACOSX/Train/Foggy/a.jpg", "Validation/foggy/é.png",
        "valid/SUNNY/b.jpeg", "Train/notes.txt",
    )  # fmt: skip
    assert described(read_samples(root)) == [
        ("foggy", "train", None),
        ("foggy", "val", None),
        ("sunny", "val", None),
    ]


@pytest.mark.parametrize(
    ("names", "level", "expected"),
    [
        (["A1/wet/x.jpg", "A2/dry/x.jpg"], None, [("wet", None, "A1"), ("dry", None, "A2")]),
        (["A1/p/x.jpg", "A2/q/x.jpg"], 1, [("p", None, "A1"), ("q", None, "A2")]),
        (["p/A1/x.jpg", "q/A2/x.jpg"], 2, [("p", None, "A1"), ("q", None, "A2")]),
        (["set/p/x.jpg", "set/q/x.jpg"], None, [("p", None, None), ("q", None, None)]),
    ],
)
def test_camera_folders(names, level, expected):
    assert described(read_samples(tree(*names), level)) == expected


def test_links_are_followed_but_not_in_circles():
    root = tree("fog/a.jpg", "../elsewhere/b.jpg")
    (root / "sun").symlink_to(Path("elsewhere").resolve())
    (root / "fog" / "loop").symlink_to(root.resolve())
    assert [sample.label for sample in read_samples(root)] == ["fog", "sun"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    names=st.lists(
        st.text("ab é,;'\"üß", max_size=6).map(lambda name: f"x{name}.jpg"),
        min_size=1,
        max_size=4,
        unique=True,
    ),
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.booleans(),
    untidy=st.booleans(),
)
def test_a_table_reads_the_same_however_it_was_saved(
    names, delimiter, ending, encoding, title, untidy
):
    rows = [["path", "label", "group"], *([f"cam/{name}", "foggy", "a1"] for name in names)]
    if untidy:
        rows = [
            [path.replace("/", "\\") + " ", f" {label.upper()} ", group.title()]
            for path, label, group in rows
        ]
        rows[2:2] = [[], ["", "", ""]]
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=ending).writerows(
        [["Labels, March; final"], []] * title + rows
    )
    Path("labels.csv").write_text(buffer.getvalue(), encoding, newline="")
    samples = read_samples(Path("labels.csv"))
    assert [sample.path for sample in samples] == [Path("cam", name) for name in sorted(names)]
    assert set(described(samples)) == {("foggy", None, "a1")}


def test_a_workbook_gives_its_numbers_dates_and_merged_cells():
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("Photos")
    taken = datetime(2027, 1, 31, 8, 5)
    for row in (["March"], [], ["Path", "Metres", "Camera", "Time"]):
        sheet.append(row)
    sheet.append(["Straße.jpg", 62.5, 7, taken])
    sheet.append(["b.jpg", 1500, None, taken])
    sheet.merge_cells("C4:C5")
    book.save("labels.xlsx")
    samples = read_samples(Path("labels.xlsx"), wanted=Wanted(["metres"], dated=True))
    assert described(samples) == [(62.5, None, "7"), (1500, None, "7")]
    assert (samples[0].path.name, samples[0].time) == ("Straße.jpg", taken.replace(tzinfo=UTC))
    book.copy_worksheet(sheet)
    book.save("labels.xlsx")
    with pytest.raises(InputError, match="sheets Photos and Photos Copy"):
        read_samples(Path("labels.xlsx"))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\ufeff")))
def test_utf_8_is_never_taken_for_another_encoding(text):
    assert as_text(f"path,{text}".encode(), Path()) == f"path,{text}"


def test_a_windows_path_finds_the_photo_beside_the_table():
    root = tree("cam/a.jpg")
    (root / "labels.csv").write_text("File Name;Class\nC:\\Users\\kim\\export\\cam\\a.jpg;Wet\n")
    assert read_samples(root / "labels.csv")[0].path == root / "cam" / "a.jpg"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a.jpg,fog\n", "header row"),
        (b"path,label\na.jpg,fog\n\na.jpg,sun\n", "rows 2 and 4 disagree"),
        (b"path,label,split\na.jpg,fog,later\n", "row 2: the split 'later'"),
        (b"path,label\n,fog\n", "row 2: a label without a path"),
        (b"path,label\n\x81.jpg,fog\n", "save it as UTF-8"),
        (b"PK\x03\x04 cut off", "not a readable workbook"),
        (b'path,label\n"a.jpg,fog\nb.jpg,sun\n', "row 3"),
    ],
)
def test_an_ambiguous_table_names_the_cause(content, message):
    Path("labels.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_samples(Path("labels.csv"))


def test_labels_match_by_name_and_never_by_guessing():
    assert match_class("clear", ["foggy", "sunny"], {}) == "sunny"
    assert match_class("mist", ["foggy", "sunny"], {"mist": "Fog"}) == "foggy"
    with pytest.raises(InputError, match="'rainy' is none of the classes"):
        match_class("rainy", ["clear", "foggy"], {})


def labels_of(header, cells, *wanted, **options):
    rows = [f"{number}.jpg\t{cell}" for number, cell in enumerate(cells)]
    Path("labels.csv").write_text("\n".join([f"path\t{header}", *rows]))
    samples = read_samples(Path("labels.csv"), wanted=Wanted(wanted), **options)
    return [sample.label for sample in samples]


@pytest.mark.parametrize(
    "cell", ["rain;fog", "Rain, fog", "a|b", "rain/fog", "rain and fog", "a+b"]
)
def test_a_cell_with_two_labels_is_refused_with_its_row(cell):
    with pytest.raises(InputError, match=r"row 4: .* more than one label"):
        labels_of("label", ["a", "b", cell, cell])


def test_a_class_may_have_a_long_name_or_be_a_number():
    for cells in (["heavy rain", "snow/slush", "rain"], ["0", "1", "0", "1"]):
        assert labels_of("label", cells) == cells
    assert labels_of("label", ["wet", "N/A", "-", "none"]) == ["wet", None, None, "none"]


@pytest.mark.parametrize("cells", [["50.0", "62.5", "75.0"], ["200", "1500", "90"], ["1,5", "2,5"]])
def test_numbers_are_classes_or_a_quantity_as_the_user_says(cells):
    with pytest.raises(InputError, match="Are they a quantity"):
        labels_of("label", cells)
    assert labels_of("label", cells, "label") == [float(cell.replace(",", ".")) for cell in cells]
    assert labels_of("label", cells, classes=cells) == cells


@pytest.mark.parametrize(("cell", "cause"), [("1,200", "could be 1200"), (">9", "not a plain")])
def test_a_doubtful_number_is_refused(cell, cause):
    with pytest.raises(InputError, match=f"row 4: .*{cause}"):
        labels_of("metres", ["80", "90", cell], "metres")


def test_of_two_label_columns_the_user_picks_one():
    with pytest.raises(InputError, match="Weather and condition: say which"):
        labels_of("Weather\tcondition", ["fog\twet"])
    assert labels_of("Weather\tcondition", ["fog\twet"], "condition") == ["wet"]
    assert labels_of("weather\tlabel", ["fog\twet"]) == ["wet"]


def test_measurements_with_units_do_not_become_classes():
    with pytest.raises(InputError, match="row 2: '80 m' is not a plain number"):
        labels_of("metres", ["80 m", "95 m", "1200 m"], "metres")
    with pytest.raises(InputError, match=r"row 3: '1\.500' could be 1500"):
        labels_of("metres", ["62,5", "1.500"], "metres")
    bands = ["50m", "1km", "50m", "1km"]
    assert labels_of("band", bands, "band") == bands


@pytest.mark.parametrize("cell", ["12,890.5", "12.890,5", "12 890,5", "12\u202f890.5", "12'890.5"])
def test_thousands_are_read_where_they_cannot_be_decimals(cell):
    assert labels_of("metres", ["80", "90", cell], "metres") == [80, 90, 12890.5]


def test_a_point_among_whole_hundreds_may_mark_thousands():
    with pytest.raises(InputError, match=r"row 3: '3\.890' could be 3890"):
        labels_of("metres", ["163", "3.890", "34.000"], "metres")
    assert labels_of("km", ["0.163", "3.890", "34"], "km") == [0.163, 3.89, 34]
