"""The Typer application. `train` is listed here but handled by Hydra."""

import typer

from roadweather.cli import deploy, photos, research

app = typer.Typer(
    help="Train, compare and deploy classifiers of road weather and patchy fog.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # importing rich would double the time of --help
    pretty_exceptions_enable=False,  # they can show local variables, such as camera URLs
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(photos.predict)
app.command("eval")(photos.evaluate)
app.command()(deploy.watch)
app.command()(deploy.serve)
app.command()(photos.scenes)
app.command("train", help="Train a model or run a sweep; see `roadweather train --help`.")(
    lambda: None
)
for command in (
    research.export,
    research.report,
    research.audit,
    research.data,
    research.reproduce,
    research.dashboard,
    research.sync,
):
    app.command()(command)
