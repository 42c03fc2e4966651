"""Corrections as pictures with a label table."""

import csv
import hashlib
import io
import zipfile
from collections.abc import Iterable, Sequence

from roadweather.sinks.history import Correction

_FOLDER = "corrections"


def standing(corrections: Iterable[Correction]) -> list[Correction]:
    """The last word on each head of each picture, unless that withdrew the correction."""
    last = {(c.picture, c.head): c for c in sorted(corrections, key=lambda c: c.time)}
    return sorted((c for c in last.values() if c.label), key=lambda c: c.time)


def label_zip(corrections: Sequence[Correction]) -> bytes:
    """A row for each picture and a column for each head. A blank cell was not corrected."""
    rows: dict[bytes, dict[str, str]] = {}
    for correction in corrections:
        path = f"pictures/{hashlib.sha256(correction.picture).hexdigest()[:16]}.jpg"
        # Each correction is meant to be learnt, so none is held out.
        row = rows.setdefault(correction.picture, {"path": path, "split": "train"})
        row |= {"camera": _as_text(correction.camera), correction.head: correction.label}
    table = io.StringIO()
    heads = sorted({correction.head for correction in corrections})
    writer = csv.DictWriter(table, ["path", "camera", "split", *heads])
    writer.writeheader()
    writer.writerows(rows.values())
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # The byte-order mark tells spreadsheets the encoding.
        archive.writestr(f"{_FOLDER}/labels.csv", table.getvalue().encode("utf-8-sig", "replace"))
        for picture, row in rows.items():
            archive.writestr(f"{_FOLDER}/{row['path']}", picture)
    return content.getvalue()


def _as_text(name: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{name}" if name.lstrip().startswith(tuple("=+-@")) else name
