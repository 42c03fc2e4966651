"""Prediction rows on standard output."""

import json
import sys
from collections.abc import Iterable

from roadweather.core.card import Card
from roadweather.core.text import csv_text, percent, printable
from roadweather.inference.prediction import Prediction


def print_rows(predictions: Iterable[Prediction], format: str, card: Card) -> int:
    """Stream the rows, and return how many are errors."""
    if sys.stderr.isatty() and not sys.stdout.isatty():  # on a terminal, the rows are the progress
        from tqdm import tqdm

        predictions = tqdm(predictions, unit=" photos", leave=False)
    width = max(len("label"), *map(len, card.classes))
    if format == "csv":
        header = ["path", "label", "confidence", "status", *(f"p_{name}" for name in card.classes)]
        sys.stdout.write(csv_text([[*header, *["blocks"] * (card.task == "fog"), "error"]]))
    elif format == "table":
        print(f"{'label':{width}}  confidence  status     path")
    errors = 0
    for row in predictions:
        errors += row.status == "error"
        if format == "jsonl":
            line = json.dumps(row.to_dict()) + "\n"
        else:
            line = _csv_line(row, card) if format == "csv" else _table_line(row, width)
        sys.stdout.write(line)
    sys.stdout.flush()
    return errors


def _csv_line(row: Prediction, card: Card) -> str:
    cells = [
        row.path,
        row.label,
        row.confidence,
        row.status,
        *map(row.probabilities.get, card.classes),
    ]
    blocks = " ".join(str(block.foggy) for block in row.blocks)
    return csv_text([[*cells, *[blocks] * (card.task == "fog"), row.error]])


def _table_line(row: Prediction, width: int) -> str:
    marks = "".join("/" * (b.column == 0 < b.row) + ".#"[b.label == "foggy"] for b in row.blocks)
    line = f"{row.label or '-':{width}}  {percent(row.confidence):>10}  {row.status:9}  {row.path}"
    return printable(f"{line}  {row.error or marks}".rstrip()) + "\n"
