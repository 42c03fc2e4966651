"""Label tables as spreadsheets save them."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from roadweather.media.tables import Table, read_tables
from roadweather.schema.errors import InputError
from roadweather.schema.names import SPLITS, normalise

MAX_TABLE_BYTES = 256 * 2**20
# The first name of each list settles which column is meant, if the header has several.
_SPELLINGS = {
    "path": ["path", "filepath", "imagepath", "file", "filename", "image", "photo"],
    "label": ["label", "class", "weather", "condition"],
    "split": ["split"],
    "group": ["group", "camera"],
    "time": ["time", "timestamp", "datetime", "timeutc", "takenat", "capturedat"],
    "date": ["date", "day"],
}
_OTHER_GROUPS = ["cameraid", "cameraname", "camerano", "cam", "camid", "groupid", "site", "siteid"]
_ADVICE = {
    "label": "say which to use (train: data.heads=[{0}]; eval: --column {0}), or name it `label`",
    "path": "name the right one `path`",
    "time": "name the right one `time`",
}


@dataclass(frozen=True)
class Wanted:
    """Which labels to read from a table."""

    columns: Sequence[str] | None = ()
    """By default, the one column that is spelt like a label. None reads no labels."""
    required: bool = True
    lenient: bool = False
    """Take the first column that fits, and every cell as it is."""
    where: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Keep only the rows that have, in each of these columns, one of its values."""
    dated: bool = False
    """Also read when each photo was taken."""


class Row(NamedTuple):
    photo: Path
    cells: tuple[str, ...]
    """One for each label column. They are empty for a column that the table lacks."""
    split: str | None
    group: str | None
    time: str


def read_label_table(table: Path, wanted: Wanted) -> Iterator[tuple[int, Row]]:
    """The number and content of each row, once. Paths are relative to the table."""
    seen: dict[Path, tuple[int, Row]] = {}
    for line, (path, split, group, date, time, *labels) in _records(table, wanted):
        if not path:
            if any(labels):
                raise InputError(f"{table}, row {line}: a label without a path")
            continue
        if split and split.lower() not in SPLITS:
            raise InputError(f"{table}, row {line}: the split '{split}' is not train, val or test")
        photo, cells = _locate(table.parent, path), tuple(map(normalise, labels))
        if re.match(r"\d\d?:", time):  # the date has its own column
            time = f"{date} {time}".strip()
        row = Row(photo, cells, SPLITS.get(split.lower()), normalise(group) or None, time or date)
        first_line, first = seen.setdefault(photo, (line, row))
        if first != row:
            raise InputError(f"{table}, rows {first_line} and {line} disagree about {photo.name}")
        if first_line == line:
            yield line, row


def column_names(table: Path) -> list[str]:
    return _open(table).header


def plain(name: str) -> str:
    """A column's name without what people vary: case, spaces, dashes and brackets."""
    return re.sub(r"[\s_()\[\]-]", "", normalise(name))


def _records(table: Path, wanted: Wanted) -> Iterator[tuple[int, list[str]]]:
    """The path, split, group, date, time and labels of each row that is wanted."""
    header, rows, _ = _open(table)
    columns = [_column(table, header, role, wanted) for role in ("path", "split", "group")]
    columns += [
        _column(table, header, role, wanted) if wanted.dated else None for role in ("date", "time")
    ]
    labels: list[int | None] = [None]
    if wanted.columns:
        labels = [_only(table, header, [plain(name)], "") for name in wanted.columns]
    elif wanted.columns is not None:
        labels = [_column(table, header, "label", wanted)]
    if wanted.required and all(at is None for at in labels):
        names = " or ".join(wanted.columns or ["label"])
        raise InputError(
            f"{table} needs a header row with path and {names}, and has only: {', '.join(header)}"
            + "; data.heads=[NAME] learns another column" * (not wanted.columns)
        )
    conditions = [
        (_named(table, header, name), set(map(normalise, values)))
        for name, values in wanted.where.items()
    ]
    for line, row, fault in rows:
        if fault:
            raise InputError(f"{table}, row {line}: {fault}")
        cells: dict[int | None, str] = dict(enumerate(row))
        # Tables pasted together repeat their header.
        is_header = plain(cells.get(columns[0] or 0, "")) in _SPELLINGS["path"]
        if not is_header and all(
            normalise(cells.get(at, "")) in any_of for at, any_of in conditions
        ):
            yield line, [cells.get(at, "").strip() for at in columns + labels]


def _open(table: Path) -> Table:
    found = read_tables(table, lambda name: plain(name) in _SPELLINGS["path"], MAX_TABLE_BYTES)
    if not found:
        raise InputError(f"{table} needs a header row with: path, label")
    if len(found) > 1:
        raise InputError(
            f"{table} lists photos in the sheets {found[0].sheet} and {found[1].sheet}: "
            "join them, or hide one"
        )
    return found[0]


def _column(table: Path, header: list[str], role: str, wanted: Wanted) -> int | None:
    names, spellings = [plain(cell) for cell in header], _SPELLINGS[role]
    if wanted.lenient:
        return next((names.index(name) for name in spellings if name in names), None)
    if role == "group":  # from the most to the least telling
        choices = [spellings[:1], spellings[1:], *([name] for name in _OTHER_GROUPS)]
    else:
        choices = [spellings[:1], spellings[1:]]
    found = (_only(table, header, choice, _ADVICE.get(role, "")) for choice in choices)
    return next((at for at in found if at is not None), None)


def _named(table: Path, header: list[str], name: str) -> int:
    if (at := _only(table, header, [plain(name)], "")) is None:
        raise InputError(f"{table} has no column {name}, only: {', '.join(header)}")
    return at


def _only(table: Path, header: list[str], spellings: list[str], advice: str) -> int | None:
    found = [at for at, cell in enumerate(header) if plain(cell) in spellings]
    if len(found) > 1:
        first, second = (header[at] for at in found[:2])
        if plain(first) == plain(second):
            raise InputError(f"{table} has two columns named {first}: rename one")
        raise InputError(f"{table} has the columns {first} and {second}: {advice.format(first)}")
    return found[0] if found else None


def _locate(folder: Path, written: str) -> Path:
    """The photo that a cell names, which may have been written on Windows or macOS."""
    direct = folder / written.replace("\\", "/")
    if direct.exists():
        return direct
    guesses = [Path(unicodedata.normalize(form, str(direct))) for form in ("NFC", "NFD")]
    windows = PureWindowsPath(written)
    if windows.drive:  # the table has moved with its photos: keep the longest tail that is here
        guesses += [folder.joinpath(*windows.parts[at:]) for at in range(1, len(windows.parts))]
    return next((guess for guess in guesses if guess.exists()), direct)
