"""`roadweather dashboard`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def dashboard(
    runs: Annotated[Path, Argument(metavar="DIR", help="The sweeps to lay out.")] = Path("outputs"),
    entity: Annotated[str, Option(envvar="WANDB_ENTITY", help="Your W&B user or team.")] = "",
    project: str = "roadweather",
    dry_run: Annotated[bool, Option("--dry-run", help="List the panels and save nothing.")] = False,
) -> None:
    """Save a W&B workspace: curves, scores against swept keys, confusion, parallel coordinates."""
    from roadweather.analysis import dashboard

    workspace = dashboard.build_workspace(runs, entity, project)
    print(dashboard.outline(workspace) if dry_run else dashboard.save(workspace))
