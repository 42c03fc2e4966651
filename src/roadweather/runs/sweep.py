"""Hydra's side of a sweep: the plan before it, each job's folder, and the closing table."""

import logging
import sys
import time
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from roadweather.runs.folder import RunFolder, is_ranked
from roadweather.runs.identity import config_hash, differences, essential
from roadweather.runs.job import Job, plain_config, refuse, resolve
from roadweather.runs.job_folders import job_folder, stored_config
from roadweather.runs.overrides import hydra_complaint
from roadweather.runs.plan import PLAN_SUFFIX, PlannedJob, editing, job_name, read_plan
from roadweather.schema.errors import InputError, explain
from roadweather.schema.keys import flatten
from roadweather.schema.text import aligned, duration, percent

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
    return job_folder(plan_file(_root_.hydra).parent, _job(_root_).config, _swept(_root_.hydra))


def announce_job(hydra: Any, folder: RunFolder, seed: int) -> str:
    """Say which job starts and how long the sweep has left. Returns the job's name."""
    file = plan_file(hydra)
    with editing(file) as plan:
        jobs = plan["jobs"]
        places = [(file.parent / job["folder"]).resolve() for job in jobs]
        if folder.path.resolve() not in places:
            jobs.append(
                _planned(
                    str(folder.path.relative_to(file.parent.resolve(), walk_up=True)),
                    _swept(hydra),
                    seed,
                )
            )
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
        rows, has_failures = [], False
        for job in self.jobs or read_plan(self.file)["jobs"]:
            folder = RunFolder(self.file.parent / job["folder"])
            # Results on other photos or weights may still lie in the folder of a job that failed.
            has_failed = (
                folder.error_file.exists() and folder.error_file.stat().st_mtime >= self.start
            )
            status, metrics = ("failed", {}) if has_failed else (folder.status, folder.metrics())
            has_failures |= status != "done"
            is_trial = status == "done" and not is_ranked(stored_config(folder.path))
            note = (
                "(a trial, not ranked)" if is_trial else folder.error()[:90] * (status == "failed")
            )
            scores = [
                metrics.get("val/score"),
                metrics.get("test/score", metrics.get("test/accuracy")),
            ]
            rows.append((job_name(job), [None, None] if is_trial else scores, f"{status} {note}"))
        rows.sort(key=lambda row: float("inf") if row[1][0] is None else -row[1][0])
        table = [
            ["-" if scores[0] is None else rank, name, *map(percent, scores), status]
            for rank, (name, scores, status) in enumerate(rows, start=1)
        ]
        print(aligned([["rank", "job", "validation", "test", "status"], *table]))
        print(f"Runs: {config.hydra.sweep.dir}", flush=True)
        if has_failures:
            sys.exit(FAILED_JOBS)

    def _plan(self, config: DictConfig) -> None:
        if config.get("resume"):
            raise InputError("resume is for one run; to continue a sweep, run its command again")
        self.file, self.start = plan_file(config.hydra), time.time() - 0.05
        grid = _grid(config.hydra)
        keys = [
            key
            for key, words in grid.items()
            if len(words) != 1 or key in (config.hydra.sweeper.params or {})
        ]
        jobs = _grid_jobs(config, grid, keys) if is_grid(config.hydra) else []
        with editing(self.file) as plan:
            self.jobs = _with_folders(self.file.parent, jobs)
            folders = {job["folder"] for job in self.jobs}
            fixed = [words[0] for key, words in grid.items() if key not in keys and key != "seed"]
            earlier = [
                kept
                for job in plan["jobs"]
                if job["folder"] not in folders
                and (kept := _relabelled(job, self.file.parent, config, fixed))
            ]
            about = OmegaConf.to_container(config.sweep) if config.get("sweep") else {}
            plan |= {"about": about, "keys": keys, "count": len(jobs), "jobs": self.jobs + earlier}


def _job(config: DictConfig) -> Job:
    """One that cannot be resolved still gets a folder, in which it fails by itself."""
    try:
        return resolve(config, config.hydra)
    except InputError:
        return Job(plain_config(config, config.hydra))


def _swept(hydra: Any) -> list[str]:
    """Those of a job's words that its sweep varies."""
    keys = read_plan(plan_file(hydra)).get("keys", []) if plan_file(hydra).exists() else []
    return _among(hydra.overrides.task, keys)


def _among(words: Any, keys: list[str]) -> list[str]:
    return [
        word for word in words if word.partition("=")[0] in keys and not word.startswith("seed=")
    ]


def _planned(folder: str, swept: list[str], seed: int) -> PlannedJob:
    arm = " ".join(word.lstrip("+") for word in swept)
    return {"folder": folder, "arm": arm, "swept": swept, "seed": seed}


def _grid(hydra: Any) -> dict[str, list[str]]:
    """Each key's words, as Hydra's basic sweeper has them: a later value of a key wins."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    listed = [f"{key}={value}" for key, value in (hydra.sweeper.params or {}).items()]
    grid = {}
    for override in parser.parse_overrides([*listed, *hydra.overrides.task]):
        key = override.get_key_element()
        if override.is_discrete_sweep():
            grid[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
        else:
            grid[key] = [] if override.is_sweep_override() else [str(override.input_line)]
    return grid


def _compose(config: DictConfig, words: Any) -> DictConfig:
    return GlobalHydra.instance().config_loader().load_sweep_config(config, list(words))


def _grid_jobs(
    config: DictConfig, grid: dict[str, list[str]], keys: list[str]
) -> list[tuple[DictConfig, Job, list[str]]]:
    composed = [(_compose(config, words), _among(words, keys)) for words in product(*grid.values())]
    jobs = [(each, _job(each), swept) for each, swept in composed]
    # A fixed setting may be meant for some of the jobs. A swept one must matter to each.
    for _, job, _ in jobs:
        refuse(
            {
                key: why
                for key, why in job.ignored.items()
                if key in (name.lstrip("+") for name in keys)
                or all(key in other.ignored for _, other, _ in jobs)
            }
        )
    return jobs


def _with_folders(
    sweep_dir: Path, jobs: list[tuple[DictConfig, Job, list[str]]]
) -> list[PlannedJob]:
    planned: dict[str, PlannedJob] = {}
    for number, (config, job, swept) in enumerate(jobs):
        config.hydra.job.id, config.hydra.job.num = str(number), number
        is_default = "job_folder" in OmegaConf.to_yaml(config.hydra.sweep)
        folder = (
            job_folder(sweep_dir, job.config, swept)
            if is_default
            else str(config.hydra.sweep.subdir)
        )
        entry = _planned(folder, swept, job.config["seed"])
        if (twin := planned.setdefault(folder, entry)) != entry:
            raise InputError(f"'{job_name(twin)}' and '{job_name(entry)}' would be the same run")
        (sweep_dir / folder).mkdir(parents=True, exist_ok=True)  # from now on, it is found
    return list(planned.values())


def _relabelled(
    job: PlannedJob, sweep_dir: Path, config: DictConfig, fixed: list[str]
) -> PlannedJob | None:
    """An earlier job joins today's arm, unless it differs in more than its seed."""
    if not (sweep_dir / job["folder"]).is_dir():
        return None
    plain, stored = (
        _planned(job["folder"], job["swept"], job["seed"]),
        stored_config(sweep_dir / job["folder"]),
    )
    try:
        today = flatten(
            _job(_compose(config, [*fixed, *job["swept"], f"seed={job['seed']}"])).config
        )
    except HydraException, OmegaConfBaseException:
        return job if stored else None
    if not stored:  # it never started, and matters only if today's settings still ask for it
        return plain if job["folder"].endswith(config_hash(today)) else None
    changed = [f"{key}={stored.get(key)}" for key in differences(stored, essential(today), True)]
    return plain | {"arm": " ".join([plain["arm"], *changed]).strip()}
