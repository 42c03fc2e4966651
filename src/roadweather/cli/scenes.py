"""`roadweather scenes`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def scenes(folder: Annotated[Path, Argument(help="Where to write them.")]) -> None:
    """Draw a road scene for each weather, and one with a fog bank, to try a model on."""
    from roadweather.data.scenes import write_examples

    print(*write_examples(folder), sep="\n")
