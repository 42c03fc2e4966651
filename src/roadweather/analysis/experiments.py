"""Run folders, gathered into experiments and their arms."""

import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import mean
from typing import Any

from roadweather.core.errors import InputError
from roadweather.core.run_folder import (
    PLAN_SUFFIX,
    RunFolder,
    config_hash,
    read_rows,
    read_versioned,
)


@dataclass
class Run:
    folder: RunFolder
    seed: object
    _hits: dict[str, dict[str, float]] = field(default_factory=dict)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return self.folder.metrics()

    @cached_property
    def record(self) -> dict[str, Any]:
        return self.folder.record()

    @property
    def config(self) -> dict[str, Any]:
        return self.record["config"]

    def hits(self, name: str) -> dict[str, float]:
        """For each photo of a scored set, the share of its frames that were called right."""
        if name not in self._hits:
            by_photo = defaultdict(list)
            for row in read_rows(self.folder.predictions(name)):
                by_photo[row["path"]].append(row["label"] == row["prediction"])
            self._hits[name] = {path: sum(hits) / len(hits) for path, hits in by_photo.items()}
        return self._hits[name]


@dataclass
class Arm:
    """One config, with a run for each seed."""

    name: str
    runs: list[Run]

    @cached_property
    def done(self) -> list[Run]:
        return [run for run in self.runs if run.metrics]

    @cached_property
    def scored(self) -> list[Run]:
        return [run for run in self.done if not run.config.get("timed_only")]

    def values(self, metric: str) -> list[float]:
        return [value for run in self.scored if (value := run.metrics.get(metric)) is not None]


@dataclass
class Experiment:
    name: str
    about: dict[str, Any]
    """The `sweep:` block of its file: title, metrics, the paper's figures and findings."""
    arms: list[Arm]

    @property
    def title(self) -> str:
        return self.about.get("title", self.name)

    def ranked(self) -> list[Arm]:
        """Best on validation first."""
        return sorted(self.arms, key=lambda arm: -mean(arm.values("val/accuracy") or [-1]))


def find_experiments(root: Path) -> list[Experiment]:
    """One for each sweep below `root`, weather first, and one for the runs of no sweep."""
    plans, loose = [], set()
    for place, folders, files in os.walk(root):
        plans += [Path(place, name) for name in files if name.endswith(PLAN_SUFFIX)]
        if "run.json" in files:
            loose.add(Path(place))
        folders[:] = [
            name
            for name in folders
            if "run.json" not in files and name[0] != "." and name != "wandb"
        ]

    experiments: list[Experiment] = []
    runs: dict[Path, Run] = {}
    for file in sorted(plans):
        plan, arms = read_versioned(file), defaultdict(list)
        for job in plan["jobs"]:
            folder = file.parent / job["folder"]
            arms[job["arm"]].append(runs.setdefault(folder, Run(RunFolder(folder), job["seed"])))
        name = plan["name"]
        while any(other.name == name for other in experiments):
            name = f"{file.parent.name}-{name}"
        experiments.append(Experiment(name, plan["about"], [Arm(*item) for item in arms.items()]))
    experiments.sort(key=lambda experiment: experiment.about.get("order", float("inf")))
    if others := sorted(loose - runs.keys()):
        experiments.append(
            Experiment("single-runs", {"title": "Single runs"}, _group_by_config(others))
        )
    if not experiments:
        raise InputError(f"there are no runs in {root}")
    return experiments


def _group_by_config(folders: list[Path]) -> list[Arm]:
    runs = [Run(folder, folder.record()["seeds"]["seed"]) for folder in map(RunFolder, folders)]
    arms: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        arms[config_hash(run.config | {"seed": None}), run.record["dataset"]["hash"]].append(run)
    return [_single_arm(group) for group in arms.values()]


def _single_arm(runs: list[Run]) -> Arm:
    name = "{choices[model]} on {choices[data]}".format(**runs[0].folder.config())
    # A repeat of one seed is no new evidence, and a finished run counts before a broken one.
    by_seed = {run.seed: run for run in sorted(runs, key=lambda run: bool(run.metrics))}
    return Arm(f"{name} ({runs[0].folder.path.name})", list(by_seed.values()))
