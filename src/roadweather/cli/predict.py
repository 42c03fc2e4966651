"""`roadweather predict`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadweather.cli.models import open_model
from roadweather.cli.options import MODEL_HELP


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


def predict(
    paths: Annotated[list[str], Argument(help="Photos, folders or globs.")],
    model: Annotated[str, Option(help=MODEL_HELP)] = "road",
    format: Annotated[Format, Option(help="Of the rows.")] = Format.table,
    save: Annotated[Path | None, Option(help="A folder for annotated copies.")] = None,
) -> None:
    """Classify photos. Exits with 1 if any could not be read."""
    from roadweather.inference.batch import predict_paths
    from roadweather.inference.rows import print_rows

    predictor = open_model(model)
    if print_rows(predict_paths(predictor, paths, save), format.value, predictor.card):
        raise typer.Exit(1)
