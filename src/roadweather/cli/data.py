"""`roadweather data`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def data(
    folder: Annotated[Path, Argument(envvar="ROADWEATHER_DATA", help="Where to build it.")] = Path(
        "data"
    ),
    mirror: Annotated[
        str, Option(help="A server with GitHub's archive and raw paths.")
    ] = "https://github.com",
    only: Annotated[
        list[str] | None,
        Option(
            help="Build just this folder: weather4, fog, indoor, cameras or highway. Repeatable."
        ),
    ] = None,
) -> None:
    """Download and build the open stand-in for WeatherDataset-4, and real camera frames."""
    from roadweather.data.download import build_stand_in
    from roadweather.data.stand_in import originals

    build_stand_in(list(originals().values()), folder, mirror, only or ())
    print(folder)
