"""When a photo was taken, from a table's cell, its name or its EXIF. No zone means UTC."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta
from pathlib import Path

from PIL import ExifTags, Image

from roadweather.schema.errors import InputError

_STAMP = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_./]?(\d\d)[-_./]?(\d\d)"
    r"(?:[-_./ tT]?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)\d{0,6})?)?(?!\d)"
)
_MIDNIGHT = re.compile(r"(^|(?<!\d)(19|20)\d\d\D?\d\d\D?\d\d\D?)00\D?00")
_EPOCH = re.compile(r"(?<!\d)(1\d{9})(\d{3})?(?!\d)")
_CELL = re.compile(r"(.*?)(?:[ T,]+(\d\d?)(:[\d:.]+) ?([AP]M)? ?(?:UTC|GMT)?(Z|[+-][\d:]+)?)?")
_EITHER_WAY = ["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y"]
_DAY_FIRST, _MONTH_FIRST = ["%d %m %Y", "%d %m %y"], ["%m %d %Y", "%m %d %y"]
_ADVICE = "write times like 2027-01-31 08:00"


def time_in_name(path: Path) -> datetime | None:
    """From names such as `cam7_20270131_0800.jpg` or `2027-01-31/08-00.jpg`: the year is first."""
    return _stamped(path.stem) or _stamped("/".join([*path.parent.parts[-3:], path.stem]))


def picture_time(path: Path, folder: Path) -> datetime:
    """Of a picture below `folder`: from its name, else its EXIF, else when it was written."""
    named = time_in_name(path)
    if named and (named.time() != time() or _MIDNIGHT.search(path.stem)):
        return named
    if epoch := _EPOCH.search(path.stem):
        return datetime.fromtimestamp(int(epoch[1]) + int(epoch[2] or 0) / 1000, UTC)
    # A name with only a day needs the clock of another source that agrees on the day.
    day = time_in_name(path.relative_to(folder.parent))
    other = _exif_time(path) or datetime.fromtimestamp(path.stat().st_mtime, UTC)
    return day if day and day.date() != other.date() else other


def read_times(cells: Mapping[int, str], table: Path) -> dict[int, datetime]:
    """The time in each row. One date such as 31/01/2027 settles how the others are meant."""
    readings = [
        {line: _parse(cell, order) for line, cell in cells.items()}
        for order in (_DAY_FIRST, _MONTH_FIRST)
    ]
    best, other = sorted(readings, key=lambda times: list(times.values()).count(None))
    for line, cell in cells.items():
        if best[line] is None:
            raise InputError(f"{table}, row {line}: cannot read the time '{cell}'; {_ADVICE}")
    if all(other.values()) and best != other:
        line = next(line for line in cells if best[line] != other[line])
        raise InputError(
            f"{table}, row {line}: '{cells[line]}' could have the day or the month first; {_ADVICE}"
        )
    return {line: moment for line, moment in best.items() if moment}


def _exif_time(path: Path) -> datetime | None:
    tags = ExifTags.Base
    # Parsers raise nearly any type on damaged input, and an unset clock writes zeros.
    with suppress(Exception), Image.open(path, formats=("JPEG", "TIFF", "WEBP", "AVIF")) as image:
        exif = image.getexif()
        fields = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        text = fields.get(tags.DateTimeOriginal) or fields[tags.DateTime]
        zone = fields.get(tags.OffsetTimeOriginal, "").strip(" :\0") or "Z"
        return datetime.strptime(text[:19] + zone, "%Y:%m:%d %H:%M:%S%z")
    return None


def _stamped(text: str) -> datetime | None:
    """Of several dates, the last one: a file's own comes after its folder's."""
    for parts in reversed(_STAMP.findall(text)):
        with suppress(ValueError):  # a serial number
            digits = [part or "00" for part in parts]
            return datetime.fromisoformat("{}-{}-{}T{}:{}:{}Z".format(*digits))
    return None


def _parse(cell: str, order: list[str]) -> datetime | None:
    if re.fullmatch(r"1\d{9}(\.\d+)?", cell):
        return datetime.fromtimestamp(float(cell), UTC)
    if re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", cell):  # a spreadsheet's count of days
        seconds = round(86400 * float(cell.replace(",", ".")))
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=seconds)
    if _STAMP.fullmatch(cell.removesuffix("Z")):
        return _stamped(cell)
    if not (match := _CELL.fullmatch(cell.upper())):
        return None
    date, hours, minutes, half, zone = match.groups("")
    hour = int(hours) % 12 + 12 * (half == "PM") if half else int(hours or 0)
    # Where dates have points, the day comes first.
    for form in _EITHER_WAY + (_DAY_FIRST if "." in date else order):
        with suppress(ValueError):
            day = datetime.strptime(re.sub(r"[-/., ]+", " ", date).strip(), form)
            return datetime.combine(day, time.fromisoformat(f"{hour:02}{minutes}{zone or 'Z'}"))
    return None
