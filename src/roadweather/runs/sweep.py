"""Hydra's side of a sweep: the plan before it, each job's folder, and the closing table."""

import logging
import sys
from pathlib import Path
from statistics import mean
from typing import Any

from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from roadweather.runs.folder import RunFolder
from roadweather.runs.grid import Grid, job_or_raw
from roadweather.runs.job_folders import job_folder
from roadweather.runs.overrides import hydra_complaint
from roadweather.runs.plan import PLAN_SUFFIX, editing, job_name, planned, read_plan, swept_words
from roadweather.runs.sweep_table import closing_table, outcome
from roadweather.schema.errors import InputError, explain
from roadweather.schema.text import duration

log = logging.getLogger(__name__)
FAILED_JOBS = 3
"""The exit code of a sweep that ran to its end with jobs that failed."""


def plan_file(hydra: Any) -> Path:
    return Path(hydra.runtime.cwd, hydra.sweep.dir, f"{hydra.job.name}{PLAN_SUFFIX}")


def is_grid(hydra: Any) -> bool:
    """Other sweepers choose their jobs as they go."""
    return str(hydra.sweeper._target_).endswith(".BasicSweeper")


def folder_of(_root_: DictConfig) -> str:
    """The resolver `job_folder`."""
    return job_folder(
        plan_file(_root_.hydra).parent, job_or_raw(_root_).config, _swept(_root_.hydra)
    )


def announce_job(hydra: Any, folder: RunFolder, seed: int) -> str:
    """Say which job starts and how long the sweep has left. Returns the job's name."""
    file = plan_file(hydra)
    with editing(file) as plan:
        jobs = plan["jobs"]
        places = [(file.parent / job["folder"]).resolve() for job in jobs]
        if folder.path.resolve() not in places:
            name = folder.path.resolve().relative_to(file.parent.resolve(), walk_up=True)
            jobs.append(planned(str(name), _swept(hydra), seed))
            places.append(folder.path.resolve())
    number, count = places.index(folder.path.resolve()), plan.get("count", 0)
    seconds = [RunFolder(place).metrics().get("run/seconds") for place in places[:count]]
    done, left = list(filter(None, seconds)), seconds[number:].count(None)
    estimate = f", about {duration(mean(done) * left)} left" if done and left else ""
    place = f" {number + 1} of {count}" if number < count else ""
    log.info("Job%s%s: %s", place, estimate, job_name(jobs[number]))
    return job_name(jobs[number])


class SweepPlan(Callback):
    """Writes down every job before the first starts, beside those of earlier commands."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        try:
            self._plan(config)
        except (InputError, OSError) as error:  # Hydra would only warn, and go on
            sys.exit(f"Error: {explain(error)}")
        except (HydraException, OmegaConfBaseException, YAMLError) as error:
            sys.exit(f"Error: {hydra_complaint(error)}")

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        if sys.exception():
            return
        jobs = self.jobs or read_plan(self.file)["jobs"]
        outcomes = [outcome(job, self.file.parent, self.start) for job in jobs]
        print(f"{closing_table(outcomes)}\nRuns: {config.hydra.sweep.dir}", flush=True)
        if any(each.status != "done" for each in outcomes):
            sys.exit(FAILED_JOBS)

    def _plan(self, config: DictConfig) -> None:
        if config.get("resume"):
            raise InputError("resume is for one run; to continue a sweep, run its command again")
        self.file = plan_file(config.hydra)
        grid = Grid(config, self.file.parent)
        with editing(self.file) as plan:
            self.jobs = grid.jobs() if is_grid(config.hydra) else []
            folders = {job["folder"] for job in self.jobs}
            earlier = (grid.relabelled(job) for job in plan["jobs"] if job["folder"] not in folders)
            plan["jobs"] = [*self.jobs, *filter(None, earlier)]
            plan["about"] = OmegaConf.to_container(config.sweep) if config.get("sweep") else {}
            plan |= {"keys": grid.swept, "count": len(self.jobs)}
        self.start = self.file.stat().st_mtime  # by the clock that also dates the jobs' files


def _swept(hydra: Any) -> list[str]:
    keys = read_plan(plan_file(hydra)).get("keys", []) if plan_file(hydra).exists() else []
    return swept_words(hydra.overrides.task, keys)
