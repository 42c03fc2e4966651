"""A sweep's plan, its progress and its closing table. All of it is read from the run folders."""

import logging
import sys
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from roadweather.core.files import write_json
from roadweather.core.run_folder import FORMAT_VERSION, PLAN_SUFFIX, RunFolder, read_versioned
from roadweather.core.text import aligned, duration, percent

log = logging.getLogger(__name__)
FAILED_JOBS = 3
"""The exit code of a sweep that ran to its end with jobs that failed."""


def plan_file(hydra: Any) -> Path:
    return Path(hydra.sweep.dir) / f"{hydra.job.name}{PLAN_SUFFIX}"


def job_name(job: dict[str, Any]) -> str:
    return " ".join(filter(None, [job["arm"], f"seed={job['seed']}"]))


def announce_job(plan: Path, folder: RunFolder) -> str:
    """Say which job starts and how long the sweep has left. Returns the job's name."""
    jobs = read_versioned(plan)["jobs"] if plan.exists() else []
    folders = [RunFolder(plan.parent / job["folder"]) for job in jobs]
    places = [other.path.resolve() for other in folders]
    if folder.path.resolve() not in places:
        return folder.path.name
    number = places.index(folder.path.resolve())
    done = [other.metrics()["run/seconds"] for other in folders if other.status == "done"]
    left = sum(other.status != "done" for other in folders[number:])
    estimate = f", about {duration(mean(done) * left)} left" if done and left else ""
    log.info("Job %d of %d%s: %s", number + 1, len(jobs), estimate, job_name(jobs[number]))
    return job_name(jobs[number])


class SweepPlan(Callback):
    """Writes down every job before the first starts, so that a missing one can be told."""

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self.file = plan_file(config.hydra)
        self.jobs = _plan_jobs(config)
        about = OmegaConf.to_container(config.sweep) if config.get("sweep") else {}
        plan = {"format_version": FORMAT_VERSION, "name": config.hydra.job.name, "about": about}
        write_json(self.file, {**plan, "jobs": self.jobs})

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        runs = [(job_name(job), RunFolder(self.file.parent / job["folder"])) for job in self.jobs]
        runs.sort(key=lambda run: -run[1].metrics().get("val/accuracy", -1))
        rows = [["rank", "job", "validation", "test", "status"]]
        for rank, (name, folder) in enumerate(runs, start=1):
            scores = [
                percent(folder.metrics().get(f"{split}/accuracy")) for split in ("val", "test")
            ]
            rows.append([str(rank), name, *scores, f"{folder.status} {folder.error()[:90]}"])
        print(f"{aligned(rows)}\nRuns: {self.file.parent}", flush=True)
        if any(folder.status != "done" for _, folder in runs):
            sys.exit(FAILED_JOBS)


def _plan_jobs(config: DictConfig) -> list[dict[str, Any]]:
    """The grid in the order of Hydra's basic sweeper, where a later value of a key wins."""
    loader = GlobalHydra.instance().config_loader()
    params = config.hydra.sweeper.get("params") or {}
    listed = [f"{key}={value}" for key, value in params.items()]
    choices = {}
    for override in OverridesParser.create(loader).parse_overrides(
        [*listed, *config.hydra.overrides.task]
    ):
        key = override.get_key_element()
        swept = override.is_sweep_override()
        choices[key] = (
            [f"{key}={value}" for value in override.sweep_string_iterator()]
            if swept
            else [str(override.input_line)]
        )
    jobs = {}
    for number, overrides in enumerate(product(*choices.values())):
        job = loader.load_sweep_config(config, list(overrides))
        job.hydra.job.id = job.hydra.job.num = number
        varying = [
            str(override).lstrip("+")
            for override, (key, values) in zip(overrides, choices.items(), strict=True)
            if (len(values) > 1 or key in params) and key != "seed"
        ]
        folder = str(job.hydra.sweep.subdir)
        jobs[folder] = {"folder": folder, "arm": " ".join(varying), "seed": job.seed}
    return list(jobs.values())
