"""A saved W&B workspace for the sweeps in a folder."""

from pathlib import Path
from typing import Any

import wandb
import wandb_workspaces.reports.v2 as panels
from wandb_workspaces.workspaces import Section, Workspace

from roadweather.analysis.experiments import find_experiments
from roadweather.analysis.uploads import require_key
from roadweather.schema.errors import InputError

_CURVES = ("train/loss", "train/accuracy", "val/loss", "val/accuracy")
_SCORES = ("val/accuracy", "test/accuracy")
_GROUPS = ("model", "data", "optimizer", "schedule", "loss", "callbacks", "recipe", "experiment")


class _KeyColumn(panels.ParallelCoordinatesPlotColumn):
    """Runs log flat keys, where the library would take each dot for a level of nesting."""

    def _to_model(self) -> Any:
        column = super()._to_model()
        column.accessor = f"config:{self.display_name}.value"
        return column


def swept_keys(runs: Path) -> list[str]:
    """The W&B config keys that the sweeps in `runs` vary."""
    words = [
        word.partition("=")[0]
        for experiment in find_experiments(runs)
        for arm in experiment.arms
        for word in arm.name.split()
        if "=" in word
    ]
    return sorted({f"choices.{key}" if key in _GROUPS else key for key in words}) or [
        "choices.model"
    ]


def build_workspace(runs: Path, entity: str, project: str) -> Workspace:
    keys, scores = swept_keys(runs), [panels.SummaryMetric(name) for name in _SCORES]
    columns = [
        *(_KeyColumn(panels.Config(key), display_name=key) for key in keys),
        *map(panels.ParallelCoordinatesPlotColumn, scores),
    ]
    confusion = panels.CustomChart(
        query={"summaryTable": {"tableKey": "test/confusion_table"}},
        chart_name="wandb/confusion_matrix/v1",
        chart_fields={name: name for name in ("Actual", "Predicted", "nPredictions")},
    )
    sections: dict[str, list[Any]] = {
        "Curves": [panels.LinePlot(title=name, x="epoch", y=[name]) for name in _CURVES],
        "Score against each swept key": [
            panels.BarPlot(
                title=key,
                metrics=list(scores),
                groupby=panels.Config(f"{key}.value"),
                groupby_aggfunc="mean",
                groupby_rangefunc="stddev",
            )
            for key in keys
        ],
        "Confusion matrices": [confusion],
        "Parallel coordinates": [panels.ParallelCoordinatesPlot(title="All keys", columns=columns)],
    }
    return Workspace(
        entity=entity,
        project=project,
        name="roadweather",
        sections=[
            Section(name=name, panels=content, is_open=True) for name, content in sections.items()
        ],
    )


def outline(workspace: Workspace) -> str:
    return "\n".join(
        f"{section.name}: "
        + ", ".join(getattr(panel, "title", "test/confusion") for panel in section.panels)
        for section in workspace.sections
    )


def save(workspace: Workspace) -> str:
    """Returns the workspace's address."""
    require_key()
    if not workspace.entity:
        raise InputError("name your W&B user or team with --entity")
    try:
        return str(workspace.save().url)
    except wandb.Error as error:
        raise InputError(f"W&B did not save the workspace: {error}") from None
