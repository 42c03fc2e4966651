"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

MODEL_HELP = "road, road-large, weather, fog, a run folder or an ONNX file."
BOTH_MODELS = ["weather", "fog"]
HISTORY_DAYS, HISTORY_MEGABYTES = 90.0, 2000.0

Models = Annotated[
    list[str] | None, Option("--model", help=f"{MODEL_HELP} Repeatable. Default: weather and fog.")
]
WebhookUrl = Annotated[
    str | None, Option(envvar="ROADWEATHER_WEBHOOK", help="Post each event to this URL.")
]
MqttUrl = Annotated[
    str | None,
    Option(
        envvar="ROADWEATHER_MQTT",
        help="Publish states and events to this broker, as in mqtt://HOST.",
    ),
]
StateFolder = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="For history, unsent alerts and baselines. Default: the user's state folder.",
    ),
]
HistoryDays = Annotated[float, Option(help="How long events are kept.")]
HistoryMegabytes = Annotated[
    float, Option(help="The size of the history; the oldest events go first.")
]
JsonFlag = Annotated[bool, Option("--json", help="Print JSON.")]
Labelled = Annotated[Path, Argument(help="Class folders, or a table of paths and labels.")]
Column = Annotated[str | None, Option(help="The table's column of labels.")]
GroupLevel = Annotated[
    int | None, Option(min=1, help="The folder level, from 1, that names the camera.")
]
Runs = Annotated[Path, Argument(metavar="DIR", help="A folder of runs or sweeps.")]
