"""`roadweather sync`."""

from pathlib import Path

from roadweather.cli.options import Runs


def sync(runs: Runs = Path("outputs")) -> None:
    """Upload every offline W&B run below a folder."""
    from roadweather.analysis.uploads import sync_runs

    sync_runs(runs)
