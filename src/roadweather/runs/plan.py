"""A sweep's plan: the file that lists its jobs, so that a missing one can be told."""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from roadweather.schema import upgrades
from roadweather.schema.errors import InputError, NewerFormatError
from roadweather.schema.storage import read_json, write_json

log = logging.getLogger(__name__)
PLAN_SUFFIX = ".sweep.json"
type PlannedJob = dict[str, Any]
"""Its `folder` and `seed`, the `swept` words that it ran with, and the name of its `arm`."""


def read_plan(file: Path) -> dict[str, Any]:
    try:
        plan = upgrades.plan(read_json(file), file)
        if all({"folder", "seed", "swept", "arm"} <= job.keys() for job in plan["jobs"]):
            return {"name": plan["name"], "about": plan["about"]} | plan
    except LookupError, TypeError, AttributeError:
        pass
    raise InputError(f"{file} is damaged; run its sweep again to rebuild it")


@contextmanager
def editing(file: Path) -> Iterator[dict[str, Any]]:
    """Several sweeps and jobs may write to one plan."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_name(".plan.lock")):
        plan = {"name": file.name.removesuffix(PLAN_SUFFIX), "about": {}, "jobs": []}
        try:
            plan = read_plan(file) if file.exists() else plan
        except NewerFormatError:
            raise
        except InputError:
            log.warning("%s was damaged. It now lists only this command's jobs.", file)
        yield plan
        write_json(file, plan | {"format_version": upgrades.FORMAT_VERSION})


def swept_words(words: Iterable[str], swept_keys: Collection[str]) -> list[str]:
    """Those of a job's words that make its arm."""
    return [word for word in words if word.partition("=")[0] in {*swept_keys} - {"seed"}]


def planned(folder: str, swept: list[str], seed: int) -> PlannedJob:
    arm = " ".join(word.lstrip("+") for word in swept)
    return {"folder": folder, "arm": arm, "swept": swept, "seed": seed}


def job_name(job: PlannedJob) -> str:
    return " ".join(filter(None, [job["arm"], f"seed={job['seed']}"]))
