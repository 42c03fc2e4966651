"""`roadweather export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def export(
    run: Annotated[Path, Argument(help="A run folder or a checkpoint.")],
    int8: Annotated[bool, Option("--int8", help="Quantise, unless validation gets worse.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: in the run folder.")
    ] = None,
) -> None:
    """Write a run's model as one ONNX file."""
    from roadweather.inference.runtime import verdicts
    from roadweather.runs.exporting import export_run

    print(export_run(run, output, verdicts if int8 else None))
