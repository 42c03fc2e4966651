"""Camera lists as agencies publish them: tables, and GeoJSON, whose properties are columns."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from roadweather.cameras.list_columns import Columns, find_columns, is_source, is_source_column
from roadweather.cameras.list_entry import KEYS, Entry
from roadweather.media.tables import Linked, as_text, read_limited, read_tables
from roadweather.schema.errors import InputError
from roadweather.schema.secrets import is_url

MAX_BYTES = 64 * 2**20
_BLANKS = {"", "-", "n/a", "#n/a", "null", "none"}
_INVISIBLE = dict.fromkeys([0, 0x1A, 0x200B, 0xFEFF])  # left by exports and by pasting
_LINK = re.compile(r"""(?:=HYPERLINK\(|<a [^>]*href=)["']([^"']+)""", re.I)
_POINT = re.compile(r"POINT ?Z? ?\(\s*(\S+)\s+([^\s)]+)[^)]*\)", re.I)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_NO_SOURCE = "a column of the cameras' addresses, such as source, url or ImageUrl"


def read_table(file: Path) -> Iterator[Entry]:
    tables = read_tables(file, is_source_column, MAX_BYTES)
    if not tables:
        raise InputError(f"{file} needs a header row with {_NO_SOURCE}")
    for header, records, sheet in tables:
        unit = f"sheet {sheet}, row" if len(tables) > 1 else "row" if sheet else "line"
        width = max(at for at, name in enumerate(header) if name) + 1
        entries, rows = [], []
        for line, written, fault in records:
            cells = [_tidy(cell) for cell in written]
            # Tables pasted together repeat their header.
            if fault or (any(cells) and cells[:width] != header[:width]):
                if not sheet and any(cells[len(header) :]):
                    fault = "more cells than the header has; put quotes around one with a delimiter"
                entries.append(Entry(f"{file}, {unit} {line}", fault=fault))
                rows.append(cells[:width] + [""] * (width - len(cells)))
        filled = _filled(entries, header[:width], rows, file)
        # Beside others, a sheet may be a cover or a legend.
        sources = (entry.fields.get("source", "") for entry in filled)
        if len(tables) == 1 or any(is_source(source, file.parent) for source in sources):
            yield from filled


def read_geojson(file: Path) -> Iterator[Entry]:
    """A plain JSON list of objects is read too."""
    try:
        content = json.loads(as_text(read_limited(file, MAX_BYTES), file), parse_int=str)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}, line {error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise InputError(f"{file} is nested too deeply") from None
    if isinstance(content, dict):
        content = [content] if content.get("type") == "Feature" else content.get("features")
    if not isinstance(content, list):
        raise InputError(f"{file} needs `features`, with a point and a source for each camera")
    entries = [Entry(f"{file}, feature {number + 1}") for number in range(len(content))]
    records = [_properties(feature, entry) for feature, entry in zip(content, entries, strict=True)]
    header = list(dict.fromkeys(key for record in records for key in record))
    if len(header) * len(records) > MAX_BYTES // 2:
        raise InputError(f"{file} has too many different properties")
    if records and not any(map(is_source_column, header)):
        raise InputError(
            f"{file} needs a property that is {_NO_SOURCE.removeprefix('a column of ')}"
        )
    rows = [[record.get(key, "") for key in header] for record in records]
    yield from _filled(entries, header, rows, file)


def _properties(feature: Any, entry: Entry) -> dict[str, str]:
    """The feature's point goes into `entry`."""
    if not isinstance(feature, dict):
        entry.fault = "this is no feature"
        return {}
    geometry = feature.get("geometry")
    if isinstance(geometry, dict) and geometry.get("type") in ("Point", "MultiPoint"):
        point = geometry.get("coordinates") or []
        while isinstance(point, list) and point and isinstance(point[0], list):
            point = point[0]
        if isinstance(point, list):
            entry.fields |= {
                key: str(value)
                for key, value in zip(("lon", "lat"), point, strict=False)
                if value is not None
            }
    entry.id = str(feature["id"]) if feature.get("id") is not None else None
    properties = feature.get("properties", feature.get("attributes", feature))
    return dict(_flat(properties)) if isinstance(properties, dict) else {}


def _flat(properties: dict[str, Any], above: str = "") -> Iterator[tuple[str, str]]:
    """Features may differ in how they spell a property."""
    for key, value in properties.items():
        name = above + key.lower()
        if isinstance(value, dict):
            yield from _flat(value, f"{name} ") if name.count(" ") < 3 else ()
        elif isinstance(value, list):
            yield name, "; ".join(str(each) for each in value if not isinstance(each, dict))
        elif value is not None:
            yield name, _tidy(str(value))


def _filled(
    entries: list[Entry], header: Sequence[str], rows: list[list[str]], file: Path
) -> list[Entry]:
    if not rows:
        return []
    linked = [at for at, name in enumerate(header) if is_source_column(name)]
    for row in rows:
        for at in linked:
            row[at] = _address(row[at])
    columns = find_columns(header, rows, file)
    for entry, row in zip(entries, rows, strict=True):
        if not entry.fault:
            _fill(entry, row, columns)
    return entries


def _fill(entry: Entry, row: list[str], columns: Columns) -> None:
    cells = {role: row[at] for role, at in columns.roles.items() if row[at].lower() not in _BLANKS}
    sources = [row[at] for at in columns.sources if row[at].lower() not in _BLANKS]
    position = entry.fields or _position(cells)
    # Exports write 0, 0 for a position that is not known.
    is_known = any(value.strip("0.,") for value in position.values())
    entry.fields = {key: cells[key] for key in KEYS if key in cells and key not in ("lat", "lon")}
    entry.fields |= (position if is_known else {}) | ({"source": sources[0]} if sources else {})
    entry.id = cells.get("id", entry.id)
    place = None if _POINT.fullmatch(cells.get("place", "")) else cells.get("place")
    if name := cells.get("name") or cells.get("id") or place or entry.id:
        entry.fields["name"] = name
    for key in ("every", "hold", "frozen_after"):
        if _THOUSANDS.fullmatch(cells.get(key, "")):
            entry.fault = f"the mark in {key} could part thousands or decimals; write it without"


def _position(cells: dict[str, str]) -> dict[str, str]:
    if given := {key: cell for key, cell in cells.items() if key in ("lat", "lon")}:
        return given
    point = _POINT.fullmatch(cells.get("point", ""))
    lon, lat = point.groups() if point else (cells.get("x", ""), cells.get("y", ""))
    # These columns are not ours, and may as well hold metres on a national grid.
    are_degrees = re.fullmatch(r"-?1?\d?\d[.,]\d+ -?[1-8]?\d[.,]\d+", f"{lon} {lat}")
    return {"lat": lat, "lon": lon} if are_degrees else {}


def _address(cell: str) -> str:
    """What is written counts before a link, which editing the text leaves as it was."""
    if isinstance(cell, Linked) and not is_url(cell) and is_url(cell.target):
        return cell.target
    return link[1] if (link := _LINK.match(cell)) else cell


def _tidy(cell: str) -> str:
    text = (cell if cell.isprintable() else cell.translate(_INVISIBLE)).strip()
    if isinstance(cell, Linked):
        text = Linked(text)
        text.target = cell.target
    return text
