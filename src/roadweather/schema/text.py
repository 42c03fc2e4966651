"""Text for terminals and spreadsheets, in which users' words stay text."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Sequence

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def show_progress() -> None:
    """Progress goes to standard error, so that standard output holds only results."""
    log = logging.getLogger("roadweather")
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = log.disabled = False


def printable(value: object) -> str:
    """Spell out the control characters that would move the cursor or recolour a terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(value))


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no text cell is a formula: such a cell gets a leading apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [
            f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
            for cell in row
        ]
        for row in rows
    )
    return buffer.getvalue()


def aligned(rows: Sequence[Sequence[object]]) -> str:
    """A plain table for the terminal."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in cells)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"


def three_digits(value: float | None) -> str:
    return "-" if value is None else f"{float(f'{value:.3g}'):g}"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
