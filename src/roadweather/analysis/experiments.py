"""Run folders, gathered into experiments and their arms."""

import logging
import math
import os
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from statistics import mean
from typing import Any

from roadweather.runs.folder import RunFolder, is_ranked, read_rows
from roadweather.runs.identity import differences, essential
from roadweather.runs.plan import PLAN_SUFFIX, read_plan
from roadweather.schema.errors import InputError
from roadweather.schema.text import printable

log = logging.getLogger(__name__)


@dataclass
class Run:
    folder: RunFolder
    seed: object
    _rows: dict[str, list[dict[str, str]]] = field(default_factory=dict)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """Empty unless the run is finished and whole."""
        return self.folder.metrics() if self.record else {}

    @cached_property
    def record(self) -> dict[str, Any]:
        try:
            return self.folder.record()
        except InputError as error:
            if self.folder.record_file.exists():
                log.warning("Left out: %s", printable(error))
            return {}

    @property
    def config(self) -> dict[str, Any]:
        return self.record["config"]

    def rows(self, name: str) -> list[dict[str, str]]:
        """The frames of a scored set that have a class of the first head."""
        if name not in self._rows:
            rows = read_rows(self.folder.predictions(name))
            self._rows[name] = [row for row in rows if row.get("label") and "low" not in row]
        return self._rows[name]

    def place(self, row: dict[str, str]) -> str:
        """A photo's path within its data set."""
        root, path = PurePath(self.config.get("data.root") or "/"), row["path"]
        base = root.parent if root.suffix.lower() in (".csv", ".tsv", ".txt") else root
        return path.removeprefix(str(base))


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
        return [
            run for run in self.done if is_ranked(run.config) and not run.config.get("timed_only")
        ]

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
        return sorted(self.arms, key=lambda arm: -mean(arm.values("val/score") or [-math.inf]))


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
        plan, arms = read_plan(file), defaultdict(list)
        for job in plan["jobs"]:
            folder = file.parent / job["folder"]
            arms[job["arm"]].append(runs.setdefault(folder, Run(RunFolder(folder), job["seed"])))
        name = plan["name"]
        while any(other.name == name for other in experiments):
            name = f"{file.parent.name}-{name}"
        experiments.append(
            Experiment(
                name, plan["about"], [arm for item in arms.items() for arm in _by_inputs(*item)]
            )
        )
    experiments.sort(key=lambda experiment: experiment.about.get("order", float("inf")))
    if others := sorted(loose - runs.keys()):
        experiments.append(
            Experiment("single-runs", {"title": "Single runs"}, _group_by_config(others))
        )
    if not experiments:
        raise InputError(f"there are no runs in {root}")
    return experiments


def _by_inputs(name: str, runs: list[Run]) -> list[Arm]:
    """Seeds that ran on other photos, weights or code than the arm's newest stand apart."""
    groups: list[tuple[dict[str, str], list[Run]]] = []
    for run in runs:
        inputs = {
            key: value for key, value in run.record.get("inputs", {}).items() if key != "split"
        }
        for known, members in groups:
            if all(known.get(key, value) == value for key, value in inputs.items()):
                known |= inputs
                members.append(run)
                break
        else:
            groups.append((inputs, [run]))
    arms = [Arm(name, groups[0][1])]
    for known, members in groups[1:]:
        changed = ", ".join(
            key for key, value in known.items() if groups[0][0].get(key, value) != value
        )
        arms.append(Arm(f"{name} (other {changed})".strip(), members))
    return arms


def _group_by_config(folders: list[Path]) -> list[Arm]:
    groups: list[tuple[dict[str, Any], list[Run]]] = []
    for run in filter(lambda run: run.record, (Run(RunFolder(path), None) for path in folders)):
        run.seed, config = run.record["seeds"]["seed"], essential(run.config | {"seed": None})
        config |= {"data.root": None, "photos": run.record["dataset"]["hash"]}
        group = next((members for other, members in groups if not differences(other, config)), None)
        if group is None:
            groups.append((config, group := []))
        group.append(run)
    return [arm for _, runs in groups for arm in _single_arms(runs)]


def _single_arms(runs: list[Run]) -> list[Arm]:
    config = runs[0].config
    name = f"{config['choices.model']} on {config['choices.data']} ({runs[0].folder.path.name})"
    # A repeat of one seed is no new evidence, and a finished run counts before a broken one.
    return [
        Arm(
            arm.name,
            list(
                {
                    run.seed: run for run in sorted(arm.runs, key=lambda run: bool(run.metrics))
                }.values()
            ),
        )
        for arm in _by_inputs(name, runs)
    ]
