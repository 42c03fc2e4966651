"""Prediction rows on standard output."""

import json
import sys
from collections.abc import Iterable

from roadweather.schema.card import Card
from roadweather.schema.heads import Choice, Head
from roadweather.schema.prediction import Answer, Prediction
from roadweather.schema.text import csv_text, percent, printable


def print_rows(predictions: Iterable[Prediction], format: str, card: Card) -> int:
    """Stream the rows, and return how many are errors."""
    if sys.stderr.isatty() and not sys.stdout.isatty():  # on a terminal, the rows are the progress
        from tqdm import tqdm

        predictions = tqdm(predictions, unit=" photos", leave=False)
    first = card.heads[0]
    width = max(map(len, ["label", *first.labels]))
    if format == "csv":
        sys.stdout.write(csv_text([_cells(Prediction("error"), card)]))
    elif format == "table":
        print(f"{'label':{width}}  confidence  status     path")
    errors = 0
    for row in predictions:
        errors += row.status == "error"
        if format == "jsonl":
            line = json.dumps(row.to_dict()) + "\n"
        else:
            line = (
                csv_text([_cells(row, card).values()])
                if format == "csv"
                else _table_line(row, width)
            )
        sys.stdout.write(line)
    sys.stdout.flush()
    return errors


def _cells(row: Prediction, card: Card) -> dict[str, object]:
    """By column. Those of further heads come last, under the head's name."""
    first, *others = card.heads
    cells = (
        {"path": row.path}
        | _head_cells(row.heads.get(first.name, row), first)
        | {"error": row.error}
    )
    for head in others:
        answer = row.heads.get(head.name, row)
        cells |= {f"{head.name}/{key}": value for key, value in _head_cells(answer, head).items()}
    return cells


def _head_cells(answer: Answer, head: Head) -> dict[str, object]:
    cells: dict[str, object]
    if isinstance(head, Choice):
        cells = {"label": answer.label, "confidence": answer.confidence, "status": answer.status}
        cells |= {f"p_{name}": answer.probabilities.get(name) for name in head.classes}
        by_block = [round(share, 5) for share in answer.shares]
    else:
        cells = {key: getattr(answer, key) for key in ("value", "low", "high", "status")}
        if head.unit:
            cells[head.unit] = answer.value
        if head.edges:
            cells |= {"label": answer.label, "confidence": answer.confidence}
            cells |= {f"p_{band}": answer.probabilities.get(band) for band in head.bands}
        by_block = [block.value for block in answer.blocks]
    return cells | ({"blocks": " ".join(map(str, by_block))} if head.grid else {})


def _table_line(row: Prediction, width: int) -> str:
    notes = [_marks(answer) for answer in row.heads.values()]
    for at, (name, answer) in enumerate(row.heads.items()):
        if at or answer.value is not None:
            notes[at] = f"{name}: {answer.caption} {notes[at]}".rstrip()
    line = f"{row.label or '-':{width}}  {percent(row.confidence):>10}  {row.status:9}  {row.path}"
    return printable(f"{line}  {row.error or '  '.join(filter(None, notes))}".rstrip()) + "\n"


def _marks(answer: Answer) -> str:
    """Such as `##./#../...`: a row of blocks at a time, with a dot for the background."""
    background = next(iter(answer.probabilities), None)
    blocks = answer.blocks if answer.value is None else ()
    return "".join("/" * (b.column == 0 < b.row) + "#."[b.label == background] for b in blocks)
