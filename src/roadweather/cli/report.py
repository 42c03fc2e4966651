"""`roadweather report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from roadweather.cli.options import Runs


def report(
    runs: Runs,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: DIR/report.")] = None,
) -> None:
    """Write one HTML page of runs, and its tables as CSV, Markdown and LaTeX."""
    from roadweather.analysis.report import write_report

    print(write_report(runs, output or runs / "report"))
