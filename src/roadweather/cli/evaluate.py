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
) -> None:
    """Score a model on labelled photos. Exits with 1 if any could not be read."""
    from roadweather.inference import evaluate as scoring
    from roadweather.inference.score_tables import describe_scores

    pairs = [pair.partition("=") for pair in class_map or []]
    if not all(all(parts) for parts in pairs):
        raise InputError("--map takes LABEL=CLASS")
    predictor, names = open_model(model), {normalise(key): name for key, _, name in pairs}
    chosen = scoring.choose_head(predictor.card, head)
    samples = scoring.labelled_samples(
        data, predictor.card, chosen, label, column, group_level, names
    )
    samples, selection = scoring.select_split(samples, split, data)
    scores = scoring.evaluate(predictor, chosen, samples, names)
    result = {"model": model, "head": chosen.name, "data": str(data), **selection, **scores}
    print(json.dumps(result) if as_json else describe_scores(result))
    if result["unreadable"]:
        raise typer.Exit(1)
