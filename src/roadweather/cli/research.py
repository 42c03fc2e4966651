"""`export`, `report`, `audit`, `data`, `reproduce`, `dashboard` and `sync`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadweather.cli.models import MODEL_HELP, prepare_model
from roadweather.cli.photos import GroupLevel, JsonFlag

Runs = Annotated[Path, Argument(metavar="DIR", help="A folder of runs or sweeps.")]


def export(
    run: Annotated[Path, Argument(help="A run folder or a checkpoint.")],
    int8: Annotated[bool, Option("--int8", help="Quantise, unless validation gets worse.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Default: in the run folder.")
    ] = None,
) -> None:
    """Write a run's model as one ONNX file."""
    from roadweather.cli.exporting import export_run

    print(export_run(run, output, int8))


def report(
    runs: Runs,
    output: Annotated[Path | None, Option("--output", "-o", help="Default: DIR/report.")] = None,
) -> None:
    """Write one HTML page of runs, and its tables as CSV, Markdown and LaTeX."""
    from roadweather.analysis.report import write_report

    print(write_report(runs, output or runs / "report"))


def audit(
    data: Annotated[Path, Argument(help="Class folders, or a table of paths and labels.")],
    as_json: JsonFlag = False,
    html: Annotated[
        Path | None, Option(help="The page with thumbnails. Default: under outputs/audits.")
    ] = None,
    labels: Annotated[bool, Option(help="Also rank likely wrong labels.")] = True,
    model: Annotated[str, Option(help=f"Whose features rank the labels: {MODEL_HELP}")] = "weather",
    group_level: GroupLevel = None,
) -> None:
    """Check a data set for broken files, duplicates, leaks and wrong labels. Changes nothing."""
    from roadweather.analysis.audit import audit_data
    from roadweather.analysis.audit_output import describe_audit, write_audit_page

    if labels:
        prepare_model(model)
    findings = audit_data(data, model if labels else None, group_level)
    findings["page"] = str(write_audit_page(findings, data, html))
    print(json.dumps(findings) if as_json else describe_audit(findings))


def data(
    folder: Annotated[Path, Argument(envvar="ROADWEATHER_DATA", help="Where to build it.")] = Path(
        "data"
    ),
    mirror: Annotated[
        str, Option(help="A server with GitHub's archive paths.")
    ] = "https://github.com",
) -> None:
    """Download and build the open stand-in for WeatherDataset-4."""
    from roadweather.data.download import build_stand_in
    from roadweather.data.stand_in import originals

    build_stand_in(list(originals().values()), folder, mirror)
    print(folder)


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
    from roadweather.cli.reproduce import default_profile, run_profile

    profile = profile or default_profile()
    folder = output or Path("outputs", "reproduce", profile)
    complete = run_profile(profile, folder, overrides or [])
    report(folder)
    if not complete:
        raise typer.Exit(1)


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


def sync(runs: Runs = Path("outputs")) -> None:
    """Upload every offline W&B run below a folder."""
    from roadweather.analysis.dashboard import sync_runs

    raise typer.Exit(sync_runs(runs))
