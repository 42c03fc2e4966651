"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

MODEL_HELP = "road, road-large, weather, fog, a run folder or an ONNX file."
BOTH_MODELS = ["weather", "fog"]

Models = Annotated[
    list[str] | None, Option("--model", help=f"{MODEL_HELP} Repeatable. Default: weather and fog.")
]
WebhookUrl = Annotated[
    str | None, Option(envvar="ROADWEATHER_WEBHOOK", help="Post each event to this URL.")
]
JsonFlag = Annotated[bool, Option("--json", help="Print JSON.")]
Labelled = Annotated[Path, Argument(help="Class folders, or a table of paths and labels.")]
Column = Annotated[str | None, Option(help="The table's column of labels.")]
GroupLevel = Annotated[
    int | None, Option(min=1, help="The folder level, from 1, that names the camera.")
]
Runs = Annotated[Path, Argument(metavar="DIR", help="A folder of runs or sweeps.")]
