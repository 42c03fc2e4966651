"""Which column of an agency's table means what. The others are left alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from roadweather.cameras.list_entry import KEYS
from roadweather.schema.errors import InputError
from roadweather.schema.names import normalise
from roadweather.schema.secrets import is_url

_URL = "(ur[li]|link|href|src|address)"
_STILL = "(image|img|snapshot|picture|photo|still|jpe?g|bild|screenshot)"
_STREAM = "(stream|streaming|video|rtsp|hls|mjpe?g)"
_OF = "(camera|cam|cctv|webcam|device|station|site|kamera)"
# From the most to the least telling. A snapshot costs far less to watch than a stream.
_SOURCES = [
    "source",
    f"{_OF}?(current|latest|live|static|full)?{_STILL}{_URL}?",
    f"{_OF}?(source|feed)?{_URL}",
    f".*({_STILL}.*{_URL}|{_URL}.*{_STILL}).*",
    _STREAMS := f".*({_STREAM}.*{_URL}|{_URL}.*{_STREAM}).*|{_STREAM}+",
    ".*ur[li]|path|file|filename|folder",
]
_SPELLINGS = {
    "name": ["name", f"{_OF}name", "title|displayname|bezeichnung",
             "nom|nombre|nome|naam|navn|namn", _OF],
    "id": ["id", f"{_OF}(id|no|nr|number)", "no|nr|number|objectid"],
    "place": [f"{_OF}?(location|locationname)", "description|standort"],
    "group": ["group|gruppe", "region(name)?", "district", "area", "county", "roadway(name)?",
              "(road|route|highway)(name)?"],
    "lat": ["lat", "latitude", "breite|breitengrad|latitud", ".*latitude.*|(gps|geo)lat"],
    "lon": ["lon", "longitude|lng|long", "l(ä|ae)nge(ngrad)?|longitud",
            ".*longitude.*|(gps|geo)(lon|lng|long)"],
    "x": ["x|pointx"],
    "y": ["y|pointy"],
    "point": ["geometry|wkt|thegeom|geom|point|location|coordinates"],
}  # fmt: skip
_SETTINGS = [key for key in KEYS if key not in ("source", *_SPELLINGS)]
_SPELLINGS |= {key: [key.replace("_", "") + "(s|sec|secs|seconds)?"] for key in _SETTINGS}
_OTHER_WORDS = {"model", "mode", "modem", "hole", "hood", "held", "corp", "ever", "groupid"}
_OUR_MODELS = re.compile(r"(road|road-large|weather|fog|surface|visibility)\b|.*\.onnx", re.I)


@dataclass(frozen=True)
class Columns:
    sources: list[int]
    """A row without the first has the next."""
    roles: dict[str, int]


def is_source_column(name: str) -> bool:
    is_title = len(name.split()) > 4 or re.search(r"[:;,/|\t]", name.strip())
    return not is_title and any(re.fullmatch(pattern, _plain(name)) for pattern in _SOURCES)


def find_columns(header: Sequence[str], rows: Sequence[Sequence[str]], file: Path) -> Columns:
    """`rows` are as wide as the header, and hold the addresses behind their links."""
    names = [_plain(name) for name in header]
    roles = {}
    for role, patterns in _SPELLINGS.items():
        ranks = (_matching(names, pattern) for pattern in patterns)
        if found := next(filter(None, ranks), None):
            if role in KEYS and [names[at] for at in found].count(names[found[0]]) > 1:
                raise InputError(f"{file} has two columns named {header[found[0]]}: rename one")
            roles[role] = found[0]
    columns = Columns(_sources(header, names, rows, file), roles)
    for at, name in enumerate(names):
        if at not in (*roles.values(), *columns.sources):
            is_ours = name == "model" and any(_OUR_MODELS.match(row[at]) for row in rows)
            if key := "models" if is_ours else _misspelt(name, roles):
                raise InputError(
                    f"{file} has the column {header[at]}: "
                    f"name it {key} if that is meant, or else something less like it"
                )
    if ("lat" in roles) != ("lon" in roles):
        missing = "lon" if "lat" in roles else "lat"
        raise InputError(f"{file} has half of a position: name the other column {missing}")
    return columns


def _sources(
    header: Sequence[str], names: list[str], rows: Sequence[Sequence[str]], file: Path
) -> list[int]:
    """An agency's `Source` often is its own name or home page, so the cells count too."""

    def filled(pattern: str) -> list[int]:
        found = _matching(names, pattern)
        return [at for at in found if any(is_source(row[at], file.parent) for row in rows)]

    def is_owner(at: int) -> bool:
        return header[at] != "source" and len(rows) > 1 and len({row[at] for row in rows}) == 1

    ranks = list(filter(None, map(filled, _SOURCES)))
    found = next((rank for rank in ranks if not is_owner(rank[0])), ranks[0] if ranks else None)
    if not found:  # each row will be named as wrong
        return next(filter(None, (_matching(names, pattern) for pattern in _SOURCES)))[:1]
    if len(found) > 1:
        first, second = (header[at] for at in found[:2])
        raise InputError(f"{file} has the columns {first} and {second}: name the right one source")
    return [*found, *filled(_STREAMS)]


def is_source(cell: str, folder: Path) -> bool:
    return is_url(cell) or (bool(cell) and (folder / cell.replace("\\", "/")).exists())


def _misspelt(name: str, roles: dict[str, int]) -> str | None:
    """The key that a column's name is a slip away from, or that it gives another unit."""
    if unit := re.fullmatch(r"(every|hold|frozenafter)(in)?(ms|min|mins|minutes|h|hours)", name):
        return f"{unit[1].replace('after', '_after')}, in seconds,"
    if name in _OTHER_WORDS or name[-1:].isdigit():
        return None
    for key in (*_SETTINGS, "name", "group", "latitude", "longitude"):
        word = key.replace("_", "")
        is_near = name[:1] == word[0] and abs(len(name) - len(word)) <= 1 + len(word) // 8
        is_free = key not in roles and key[:3] not in roles
        if is_near and is_free and SequenceMatcher(None, name, word).ratio() >= 0.75:
            return key
    return None


def _matching(names: list[str], pattern: str) -> list[int]:
    return [at for at, name in enumerate(names) if re.fullmatch(pattern, name)]


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", normalise(name))
