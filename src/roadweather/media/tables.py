"""Tables as spreadsheets save them: as text with any usual delimiter, or as a workbook."""

import csv
import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from roadweather.schema.errors import InputError

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_MOST_TITLE_ROWS = 50
_MOST_CELLS = 10_000_000
_MOST_UNPACKED = 4  # times the limit on a file's size


class Linked(str):
    """A cell's text, with the address behind it."""

    target: str


class Record(NamedTuple):
    line: int
    cells: list[str]
    fault: str | None = None
    """Why the line could not be split into cells."""


class Table(NamedTuple):
    header: list[str]
    rows: Iterator[Record]
    sheet: str | None = None


def read_tables(file: Path, is_key: Callable[[str], bool], max_bytes: int) -> list[Table]:
    """The table of a text file, or of each visible sheet. A header has a cell that `is_key`."""
    data = read_limited(file, max_bytes)
    if data.startswith(_WORKBOOK_STARTS):
        found = (
            _find([rows.__iter__], is_key, name) for name, rows in _sheets(file, data, max_bytes)
        )
        return [table for table in found if table]
    lines = io.StringIO(as_text(data, file), newline=None).readlines()
    table = _find([_splitter(lines, delimiter) for delimiter in ",;\t|"], is_key)
    return [table] if table else []


def read_limited(file: Path, max_bytes: int) -> bytes:
    if file.stat().st_size > max_bytes:
        raise InputError(f"{file} is larger than the limit of {max_bytes // 2**20} MB")
    return file.read_bytes()


def as_text(data: bytes, file: Path) -> str:
    from charset_normalizer import from_bytes

    # Addresses and file names are no prose, so no reading is ruled out for looking odd.
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if best is None:
        raise InputError(f"{file} is not UTF-8, UTF-16 or Windows-1252 text: save it as UTF-8")
    return str(best)


def _find(
    readings: list[Callable[[], Iterator[Record]]],
    is_key: Callable[[str], bool],
    sheet: str | None = None,
) -> Table | None:
    # A title can look like a header too, as in `Source,State DOT`, but the header is wider.
    headers = [
        (sum(bool(cell.strip()) for cell in row.cells), reading, at)
        for reading in readings
        for at, row in enumerate(islice(reading(), _MOST_TITLE_ROWS))
        if not any("://" in cell for cell in row.cells) and any(map(is_key, row.cells))
    ]
    if not headers:
        return None
    _, reading, at = max(headers, key=lambda header: header[0])
    rows = islice(reading(), at, None)
    return Table([cell.strip() for cell in next(rows).cells], rows, sheet)


def _splitter(lines: list[str], delimiter: str) -> Callable[[], Iterator[Record]]:
    def split() -> Iterator[Record]:
        done = 0
        while done < len(lines):
            start, rest = done, map(lines.__getitem__, range(done, len(lines)))
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
            try:
                for cells in reader:
                    yield Record(done + 1, cells)
                    done = start + reader.line_num
            except csv.Error as error:  # an open quote swallows lines, which are read again
                done, reached = done + 1, start + reader.line_num
                fault = f"a quote is still open in row {reached}" if reached > done else str(error)
                yield Record(done, [], fault)

    return split


def _sheets(file: Path, data: bytes, max_bytes: int) -> list[tuple[str, list[Record]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_links = False
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as archive:
        has_links = "xl/workbook.xml" in archive.namelist()
        if sum(part.file_size for part in archive.infolist()) > (
            most := _MOST_UNPACKED * max_bytes
        ):
            raise InputError(f"{file} unpacks to more than the limit of {most // 2**20} MB")
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheets = (
                book.get_sheet_by_name(
                    sheet.name, load_merged_cells=has_links, load_hyperlinks=has_links
                )
                for sheet in book.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            )
            return [(sheet.name, _records(file, sheet, has_links)) for sheet in sheets]
    except CalamineError as error:
        raise InputError(f"{file} is not a readable workbook: {error}") from None


def _records(file: Path, sheet: CalamineSheet, has_links: bool) -> list[Record]:
    if (end := sheet.end) and (end[0] + 1) * (end[1] + 1) > _MOST_CELLS:
        raise InputError(
            f"{file}: the sheet {sheet.name} reaches row {end[0] + 1} and column {end[1] + 1}, "
            f"past the limit of {_MOST_CELLS:,} cells"
        )
    rows = [[_cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    if has_links and rows:
        for link in sheet.hyperlinks:
            (top, left), (bottom, _) = link.range
            for row in rows[top : bottom + 1] if link.target and left < len(rows[0]) else ():
                row[left] = cell = Linked(row[left])
                cell.target = "#".join(filter(None, (link.target, link.location)))
        # A cell that is merged down several rows holds for each of them.
        for (top, left), (bottom, right) in sheet.merged_cell_ranges:
            for row in rows[top : bottom + 1] if left == right < len(rows[0]) else ():
                row[left] = rows[top][left]
    return [Record(number, row) for number, row in enumerate(rows, start=1)]


def _cell_text(cell: object) -> str:
    """A workbook stores whole numbers, such as a camera's, as floating-point ones."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
