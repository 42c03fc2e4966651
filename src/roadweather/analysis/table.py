"""A table in the formats that papers and spreadsheets take. Text stays text in each."""

import re
from dataclasses import dataclass, field
from typing import Any

from roadweather.schema.text import csv_text, printable

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
}


@dataclass
class Table:
    name: str
    rows: list[dict[str, str]] = field(default_factory=list)
    """For reading."""
    numbers: list[dict[str, Any]] = field(default_factory=list)
    """For CSV: one value a cell."""

    @property
    def cells(self) -> list[list[str]]:
        """The header, then the rows. Columns with nothing in them are left out."""
        header = [key for key in _keys(self.rows) if any(row.get(key) for row in self.rows)]
        return [header, *([row.get(key, "") for key in header] for row in self.rows)]

    def csv(self) -> str:
        header = _keys(self.numbers)
        return csv_text([header, *(map(row.get, header) for row in self.numbers)])

    def markdown(self) -> str:
        header, *rows = (
            [re.sub(r"[\\|<>\[\]*`&]", r"\\\g<0>", printable(cell)) for cell in row]
            for row in self.cells
        )
        return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))

    def latex(self) -> str:
        header, *rows = (
            " & ".join(printable(cell).translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
            for row in self.cells
        )
        begin = rf"\begin{{tabular}}{{l{'r' * (len(self.cells[0]) - 1)}}}"
        return "\n".join(
            [begin, r"\hline", header, r"\hline", *rows, r"\hline", "\\end{tabular}\n"]
        )


def _keys(rows: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for row in rows for key in row))
