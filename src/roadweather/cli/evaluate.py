"""`roadweather eval`."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from roadweather.cli.models import open_model
from roadweather.cli.options import (
    MODEL_HELP,
    Column,
    GroupLevel,
    JsonFlag,
    Labelled,
)
from roadweather.schema.errors import InputError
from roadweather.schema.names import normalise


def evaluate(
    model: Annotated[str, Argument(help=MODEL_HELP)],
    data: Labelled,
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
    head: Annotated[str | None, Option(help="Of a model with several. Default: the first.")] = None,
    column: Column = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Only these rows of a table. Repeatable."),
    ] = None,
    cap: Annotated[
        float | None, Option(help="Lower a quantity's readings and estimates to at most this.")
    ] = None,
    baseline: Annotated[
        bool, Option("--baseline", help="Score dated frames with their camera's baseline too.")
    ] = False,
) -> None:
    """Score a model on labelled photos. Exits with 1 if any could not be read."""
    from roadweather.inference import evaluate as scoring
    from roadweather.inference.score_tables import describe_scores
    from roadweather.media.label_table import Wanted

    names = {normalise(key): name for key, name in _pairs(class_map, "--map takes LABEL=CLASS")}
    conditions: dict[str, list[str]] = {}
    for key, value in _pairs(where, "--where takes COLUMN=VALUE"):
        conditions.setdefault(normalise(key), []).append(value)
    rows = Wanted(where=conditions, dated=baseline)
    predictor = open_model(model)
    chosen = scoring.choose_head(predictor.card, head)
    samples = scoring.labelled_samples(
        data, predictor.card, chosen, label, column, group_level, names, rows
    )
    samples, selection = scoring.select_split(samples, split, data)
    scores = scoring.evaluate(predictor, chosen, samples, names, cap, baseline)
    result = {"model": model, "head": chosen.name, "data": str(data), "where": where or []}
    result |= selection | scores
    print(json.dumps(result) if as_json else describe_scores(result))
    if result["unreadable"]:
        raise typer.Exit(1)


def _pairs(words: list[str] | None, usage: str) -> list[tuple[str, str]]:
    parts = [word.partition("=") for word in words or []]
    if not all(map(all, parts)):
        raise InputError(usage)
    return [(key, value) for key, _, value in parts]
