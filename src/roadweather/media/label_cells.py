"""What a column of a label table means: classes or a quantity, and which cells are blank."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from roadweather.schema.errors import InputError
from roadweather.schema.names import CONDITIONS

type Label = str | float | None
"""A class, a quantity's value, or None where it is not known."""

BLANKS = {"", "-", "?", "n/a", "#n/a", "na", "nan", "null"}
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_MEASURE = re.compile(r"[<>~+-]? ?[.,]?\d[\d.,' ]*(e[+-]?\d+|[a-z%°/]{0,6})")
_MOST_NUMBERED_CLASSES = 10


def read_column(
    cells: Mapping[int, str], table: Path, name: str | None, classes: Collection[str], ask: bool
) -> list[Label]:
    """The label in each row. Numbers are a quantity only in a column that was asked for by `name`.

    With `ask`, what could be read in two ways is refused.
    """
    filled = {line: cell for line, cell in cells.items() if cell not in BLANKS or cell in classes}
    unnamed = {line: cell for line, cell in filled.items() if cell not in classes}
    numbers = [cell for cell in unnamed.values() if _MEASURE.fullmatch(cell)]
    if 2 * len(numbers) > len(filled):
        is_plain = any(map(_NUMBER.fullmatch, numbers))
        if name and (is_plain or not _are_classes(numbers)):
            doubt = _may_mark_thousands(numbers)
            values = {line: _number(cell, doubt, table, line) for line, cell in filled.items()}
            return [values.get(line) for line in cells]
        if ask and not _are_classes(numbers):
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


def _may_mark_thousands(numbers: list[str]) -> bool:
    """Whether 1.500 is in doubt: beside commas, or among whole numbers such as 800."""
    others = [cell for cell in numbers if not _THOUSANDS.fullmatch(cell)]
    are_whole = all(map(str.isdigit, others)) and {len(cell) for cell in others} >= {3}
    return are_whole or any("," in cell for cell in numbers)


def _number(cell: str, may_mark_thousands: bool, table: Path, line: int) -> float:
    if may_mark_thousands and _THOUSANDS.fullmatch(cell):
        raise InputError(
            f"{table}, row {line}: '{cell}' could be {re.sub('[.,]', '', cell)} or "
            f"{cell.replace(',', '.')}; write the column with decimal points and no other marks"
        )
    if not _NUMBER.fullmatch(cell) and (grouped := _GROUPED.fullmatch(cell)):
        cell = cell.replace(grouped[1], "")
    if not _NUMBER.fullmatch(cell):
        raise InputError(f"{table}, row {line}: '{cell}' is not a plain number without a unit")
    return float(cell.replace(",", "."))


def _are_classes(numbers: list[str]) -> bool:
    """Whole numbers that count the classes, or a few that each come up again and again."""
    distinct = set(numbers)
    if len(numbers) < 2 * len(distinct) or any(re.search(r"[.,]\d*[1-9]", n) for n in distinct):
        return False
    counts_them = all(number.isdigit() and int(number) <= len(distinct) for number in distinct)
    return counts_them or len(distinct) <= _MOST_NUMBERED_CLASSES


def _is_several(cell: str, known: set[str]) -> bool:
    """`snow/ice` and `heavy rain` may be one class each, unless their parts are labels too."""
    if re.search(r"[;|,]", cell):
        return True
    parts = re.split(r"\s*[/+&]\s*| and | or | ", cell)
    return len(parts) > 1 and all(part in known for part in parts)
