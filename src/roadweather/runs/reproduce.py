"""`roadweather reproduce`: every sweep of a profile into one folder, then the report."""

import logging
from pathlib import Path

import yaml

from roadweather.data.settings import data_folder
from roadweather.runs.launch import train
from roadweather.runs.sweep import FAILED_JOBS
from roadweather.schema.errors import InputError
from roadweather.schema.text import aligned, duration

log = logging.getLogger(__name__)


def default_profile() -> str:
    import torch

    return "paper" if torch.cuda.is_available() else "cpu"


def run_profile(profile: str, folder: Path, overrides: list[str]) -> bool:
    """Whether every job finished. Sharing `folder` is what trains a shared arm only once."""
    profiles = yaml.safe_load(Path(__file__).with_name("profiles.yaml").read_bytes())
    shared = profiles.pop("shared")
    if profile not in profiles:
        raise InputError(f"there is no profile '{profile}'; choose from {', '.join(profiles)}")
    data = data_folder()
    if profile != "smoke" and not ((data / "weather4").is_dir() and (data / "fog").is_dir()):
        raise InputError(
            f"{data} lacks weather4/ or fog/: run `make data`. PROFILE=smoke needs no data."
        )

    sweeps = profiles[profile]
    minutes = sum(minutes or 0 for minutes, _ in sweeps.values())
    estimate = (
        f"about {duration(60 * minutes)} on two cores"
        if minutes
        else "hours on a GPU, weeks on a CPU"
    )
    log.info("Profile %s takes %s. Run it again to continue it.", profile, estimate)
    log.info(aligned([[" ", name, words.format(**shared)] for name, (_, words) in sweeps.items()]))

    if profile != "smoke":
        log.info("fog_methods downloads one pretrained backbone from huggingface.co.")

    complete = True
    for name, (_, words) in sweeps.items():
        log.info("\nSweep %s", name)
        try:
            train(
                [
                    f"sweep={name}",
                    f"hydra.sweep.dir={folder}",
                    *words.format(**shared).split(),
                    *overrides,
                ]
            )
        except SystemExit as stop:
            if stop.code != FAILED_JOBS:
                raise
            complete = False
    return complete
