"""`roadweather reproduce`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option


def reproduce(
    overrides: Annotated[list[str] | None, Argument(help="KEY=VALUE for every job.")] = None,
    profile: Annotated[
        str | None, Option(help="smoke, cpu or paper. Default: paper with a GPU, else cpu.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: outputs/reproduce/PROFILE.")
    ] = None,
) -> None:
    """Rerun both papers' experiments, then write the report."""
    from roadweather.analysis.report import write_report
    from roadweather.runs.reproduce import default_profile, run_profile

    profile = profile or default_profile()
    folder = output or Path("outputs", "reproduce", profile)
    complete = run_profile(profile, folder, overrides or [])
    print(write_report(folder, folder / "report"))
    if not complete:
        raise typer.Exit(1)
