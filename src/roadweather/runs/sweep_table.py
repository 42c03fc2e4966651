"""The table that ends a sweep."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from roadweather.runs.folder import RunFolder, is_ranked
from roadweather.runs.job_folders import stored_config
from roadweather.runs.plan import PlannedJob, job_name
from roadweather.schema.text import aligned, percent


class Outcome(NamedTuple):
    name: str
    status: str
    note: str = ""
    validation: float | None = None
    test: float | None = None


def outcome(job: PlannedJob, sweep_dir: Path, since: float) -> Outcome:
    """`since` is when this command started."""
    folder, name = RunFolder(sweep_dir / job["folder"]), job_name(job)
    # Results on other photos or weights may still lie in the folder of a job that has just failed.
    has_just_failed = folder.error_file.exists() and folder.error_file.stat().st_mtime >= since
    if has_just_failed or folder.status == "failed":
        return Outcome(name, "failed", folder.error()[:90])
    if folder.status == "done" and not is_ranked(stored_config(folder.path)):
        return Outcome(name, "done", "(a trial, not ranked)")
    metrics = folder.metrics()
    return Outcome(name, folder.status, "", metrics.get("val/score"), metrics.get("test/score"))


def closing_table(outcomes: Sequence[Outcome]) -> str:
    ranked = sorted(
        (each for each in outcomes if each.validation is not None),
        key=lambda each: -(each.validation or 0),
    )
    places = [
        *enumerate(ranked, start=1),
        *(("-", each) for each in outcomes if each not in ranked),
    ]
    rows = [
        [
            place,
            each.name,
            percent(each.validation),
            percent(each.test),
            f"{each.status} {each.note}",
        ]
        for place, each in places
    ]
    return aligned([["rank", "job", "validation", "test", "status"], *rows])
