"""What a column of a label table means: classes or a quantity, and which cells are blank."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from roadweather.schema.errors import InputError
from roadweather.schema.names import CONDITIONS

type Label = str | float | None
"""A class, a quantity's value, or None where it is not known."""

_BLANKS = {"", "-", "?", "n/a", "#n/a", "na", "nan", "null"}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_MOST_NUMBERED_CLASSES = 10


def read_column(
    cells: Mapping[int, str], table: Path, name: str | None, classes: Collection[str], ask: bool
) -> list[Label]:
    """The label in each row. Numbers are a quantity only in a column that was asked for by `name`.

    With `ask`, what could be read in two ways is refused.
    """
    filled = {line: cell for line, cell in cells.items() if cell not in _BLANKS or cell in classes}
    unnamed = {line: cell for line, cell in filled.items() if cell not in classes}
    numbers = [cell for cell in unnamed.values() if _NUMBER.fullmatch(cell)]
    is_numeric = 2 * len(numbers) > len(filled)
    if is_numeric and name:
        return [_number(filled[line], table, line) if line in filled else None for line in cells]
    if ask and is_numeric and not _are_class_numbers(numbers):
        raise InputError(
            f"the labels in {table} are numbers, such as {numbers[0]}. Are they a quantity "
            "(data.heads=[COLUMN]) or classes (data.classes=[A,B,...])?"
        )
    known = CONDITIONS | set(filled.values())
    for cell, line in {cell: line for line, cell in reversed(unnamed.items())}.items():
        if ask and _is_several(cell, known):
            raise InputError(
                f"{table}, row {line}: '{cell}' is more than one label; "
                "keep one, or give each question its own column"
            )
    return [filled.get(line) for line in cells]


def _number(cell: str, table: Path, line: int) -> float:
    if _THOUSANDS.fullmatch(cell):
        raise InputError(
            f"{table}, row {line}: '{cell}' could be {cell.replace(',', '')} or "
            f"{cell.replace(',', '.')}; write it as one of those"
        )
    if not _NUMBER.fullmatch(cell):
        raise InputError(
            f"{table}, row {line}: '{cell}' is not a plain number like the rest of its column"
        )
    return float(cell.replace(",", "."))


def _are_class_numbers(numbers: list[str]) -> bool:
    """Whole numbers that count the classes, or a few that each come up again and again."""
    distinct = set(numbers)
    if not all(re.fullmatch(r"-?\d+(\.0)?", number) for number in distinct):
        return False
    counts_them = max(map(float, distinct)) <= len(distinct)
    return len(numbers) >= 2 * len(distinct) and (
        counts_them or len(distinct) <= _MOST_NUMBERED_CLASSES
    )


def _is_several(cell: str, known: set[str]) -> bool:
    """`snow/ice` and `heavy rain` may be one class each, unless their parts are labels too."""
    if re.search(r"[;|,]", cell):
        return True
    parts = re.split(r"\s*[/+&]\s*| and | or | ", cell)
    return len(parts) > 1 and all(part in known for part in parts)
