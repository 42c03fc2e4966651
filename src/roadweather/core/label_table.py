"""Label tables as spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from roadweather.core.errors import InputError
from roadweather.core.names import SPLITS, normalise

MAX_TABLE_BYTES = 256 * 2**20
# The first name of each list that the header has is the one used.
_COLUMNS = {
    "path": ["path", "filepath", "imagepath", "file", "filename", "image", "photo"],
    "label": ["label", "class", "weather", "condition"],
    "split": ["split"],
    "group": ["group", "camera"],
}
Row = tuple[Path, str | None, str | None, str | None]


def read_label_table(table: Path, labelled: bool = True) -> Iterator[Row]:
    """(photo, label, split, group) of each row, once. Paths are relative to the table."""
    required = {"path", "label"} if labelled else {"path"}
    seen: dict[Path, tuple[int, Row]] = {}
    for line, cells in _records(table, required):
        if not cells["path"]:
            if cells.get("label"):
                raise InputError(f"{table}, row {line}: a label without a path")
            continue
        split = cells.get("split", "").lower()
        if split and split not in SPLITS:
            raise InputError(f"{table}, row {line}: the split '{split}' is not train, val or test")
        photo = _locate(table.parent, cells["path"])
        label, group = (normalise(cells.get(key, "")) or None for key in ("label", "group"))
        row = (photo, label, SPLITS.get(split), group)
        first_line, first = seen.setdefault(photo, (line, row))
        if first != row:
            raise InputError(f"{table}, rows {first_line} and {line} disagree about {photo.name}")
        if first_line == line:
            yield row


def _records(table: Path, required: set[str]) -> Iterator[tuple[int, dict[str, str]]]:
    text = _read_text(table)
    try:
        for delimiter in ",;\t|":
            rows = csv.reader(
                io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            header = _find_header(rows, required)
            if header:
                break
        else:
            raise InputError(f"{table} needs a header row with: {', '.join(sorted(required))}")
        for row in rows:
            cells = {key: row[at].strip() if at < len(row) else "" for key, at in header.items()}
            if _columns(row) != header:  # tables pasted together repeat their header
                yield rows.line_num, cells
    except csv.Error as error:
        raise InputError(f"{table}, row {rows.line_num}: {error}") from None


def _read_text(table: Path) -> str:
    if table.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"{table} is larger than the limit of {MAX_TABLE_BYTES // 2**20} MB")
    try:
        return table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{table} is not UTF-8 text: save it as 'CSV UTF-8'") from None


def _find_header(rows: Iterator[list[str]], required: set[str]) -> dict[str, int]:
    """Consume title rows and the header. Empty if the delimiter is another one."""
    try:
        for _, row in zip(range(50), rows, strict=False):
            if required <= (header := _columns(row)).keys():
                return header
    except csv.Error:
        pass
    return {}


def _columns(row: list[str]) -> dict[str, int]:
    names = [re.sub(r"[\s_-]", "", cell.lower()) for cell in row]
    return {
        key: names.index(present[0])
        for key, spellings in _COLUMNS.items()
        if (present := [name for name in spellings if name in names])
    }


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
