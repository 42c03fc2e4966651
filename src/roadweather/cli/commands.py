"""The Typer application. `train` is listed here but handled by Hydra."""

from typing import Annotated

import typer

from roadweather.cli.alert import alert
from roadweather.cli.audit import audit
from roadweather.cli.check import check
from roadweather.cli.dashboard import dashboard
from roadweather.cli.data import data
from roadweather.cli.demo import demo
from roadweather.cli.evaluate import evaluate
from roadweather.cli.export import export
from roadweather.cli.history import history
from roadweather.cli.models import models
from roadweather.cli.predict import predict
from roadweather.cli.report import report
from roadweather.cli.reproduce import reproduce
from roadweather.cli.scenes import scenes
from roadweather.cli.serve import serve
from roadweather.cli.sync import sync
from roadweather.cli.watch import watch

app = typer.Typer(
    help="Train, compare and deploy classifiers of road weather and patchy fog.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # importing rich would double the time of --help
    pretty_exceptions_enable=False,  # they can show local variables, such as camera URLs
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"roadweather {version('roadweather')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


app.command()(predict)
app.command("eval")(evaluate)
app.command("train", help="Train a model or run a sweep; see `roadweather train --help`.")(
    lambda: None
)
app.command()(models)
_CAMERAS = (watch, serve, check, history, alert, demo)
for command in (*_CAMERAS, scenes, export, report, audit, data, reproduce, dashboard, sync):
    app.command()(command)
