"""`roadweather reproduce`: every sweep of a profile into one folder, then the report."""

import logging
import os
from pathlib import Path

import yaml

from roadweather.core.errors import InputError
from roadweather.core.text import aligned, duration

log = logging.getLogger(__name__)


def default_profile() -> str:
    import torch

    return "paper" if torch.cuda.is_available() else "cpu"


def run_profile(profile: str, folder: Path, overrides: list[str]) -> bool:
    """Whether every job finished. Sharing `folder` is what trains a shared arm only once."""
    from roadweather.cli.train import train
    from roadweather.training.sweep import FAILED_JOBS

    profiles = yaml.safe_load(Path(__file__).with_name("profiles.yaml").read_bytes())
    if profile not in profiles:
        raise InputError(f"there is no profile '{profile}'; choose from {', '.join(profiles)}")
    data = Path(os.environ.get("ROADWEATHER_DATA", "data"))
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
    log.info(aligned([[" ", name, words] for name, (_, words) in sweeps.items()]))

    if profile != "smoke":
        log.info("fog_methods downloads one pretrained backbone from huggingface.co.")

    complete = True
    for name, (_, words) in sweeps.items():
        log.info("\nSweep %s", name)
        try:
            train([f"sweep={name}", f"hydra.sweep.dir={folder}", *words.split(), *overrides])
        except SystemExit as stop:
            if stop.code != FAILED_JOBS:
                raise
            complete = False
    return complete
