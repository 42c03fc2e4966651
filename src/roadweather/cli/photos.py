"""`predict` and `eval`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadweather.cli.models import MODEL_HELP, open_model
from roadweather.core.errors import InputError
from roadweather.core.names import normalise

JsonFlag = Annotated[bool, Option("--json", help="Print JSON.")]
GroupLevel = Annotated[
    int | None, Option(min=1, help="The folder level, from 1, that names the camera.")
]


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


def predict(
    paths: Annotated[list[str], Argument(help="Photos, folders or globs.")],
    model: Annotated[str, Option(help=MODEL_HELP)] = "weather",
    format: Annotated[Format, Option(help="Of the rows.")] = Format.table,
    save: Annotated[Path | None, Option(help="A folder for annotated copies.")] = None,
) -> None:
    """Classify photos. Exits with 1 if any could not be read."""
    from roadweather.cli.rows import print_rows
    from roadweather.inference.batch import predict_paths

    predictor = open_model(model)
    if print_rows(predict_paths(predictor, paths, save), format.value, predictor.card):
        raise typer.Exit(1)


def evaluate(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    data: Annotated[Path, Argument(help="Class folders, or a table of paths and labels.")],
    as_json: JsonFlag = False,
    class_map: Annotated[
        list[str] | None,
        Option("--map", metavar="LABEL=CLASS", help="Score a label as a class. Repeatable."),
    ] = None,
    split: Annotated[
        str | None, Option(help="train, val, test or all. Default: test if there is one.")
    ] = None,
    label: Annotated[str | None, Option(help="One label for all photos.")] = None,
    group_level: GroupLevel = None,
) -> None:
    """Score a model on labelled photos. Exits with 1 if any could not be read."""
    from roadweather.cli.score_tables import describe_scores
    from roadweather.inference import evaluate as scoring

    pairs = [pair.partition("=") for pair in class_map or []]
    if not all(all(parts) for parts in pairs):
        raise InputError("--map takes LABEL=CLASS")
    samples, split = scoring.select_samples(data, split, label, group_level)
    scores = scoring.evaluate(
        open_model(model), samples, {normalise(key): name for key, _, name in pairs}
    )
    result = {"model": model, "data": str(data), "split": split, **scores}
    print(json.dumps(result) if as_json else describe_scores(result))
    if result["unreadable"]:
        raise typer.Exit(1)


def scenes(folder: Annotated[Path, Argument(help="Where to write them.")]) -> None:
    """Draw a road scene for each weather, and one with a fog bank, to try a model on."""
    from roadweather.data.scenes import write_examples

    print(*write_examples(folder), sep="\n")
