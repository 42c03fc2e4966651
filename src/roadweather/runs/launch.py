"""`roadweather train`: Hydra around one run, or around each job of a sweep."""

import logging
import math
import os
import re
import shlex
import signal
import sys
import traceback
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from roadweather.runs.folder import RunFolder
from roadweather.runs.gpus import spare_gpu
from roadweather.runs.job import Job, refuse, resolve
from roadweather.runs.overrides import config_dir, for_hydra, hydra_complaint
from roadweather.runs.summary import summary
from roadweather.runs.sweep import announce_job, folder_of, is_grid, plan_file
from roadweather.runs.targets import targets_in_folder
from roadweather.schema.errors import InputError, explain
from roadweather.schema.storage import write_text
from roadweather.schema.text import show_progress

log = logging.getLogger(__name__)
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
_TYPED = list(sys.argv)
# These only announce devices, seeds and downloads.
_CHATTY = (
    "pytorch_lightning.utilities.rank_zero",
    "pytorch_lightning.accelerators",
    "pytorch_lightning.trainer.connectors",
    "lightning_fabric",
    "timm",
)

OmegaConf.register_resolver("job_folder", folder_of, replace=True)
OmegaConf.register_resolver(
    "either", lambda first, second: second if first is None else first, replace=True
)
OmegaConf.register_resolver("if", lambda test, yes, no: yes if test else no, replace=True)
OmegaConf.register_resolver("unique", lambda: uuid.uuid4().hex[:4], use_cache=True, replace=True)


def train(arguments: list[str]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise, where it would print its own advice
    folders = [CONF, *config_dir(arguments)]
    _refuse_misplaced(arguments)
    _give_every_data_set_a_recipe(folders)
    # For what Hydra itself builds, such as launchers. Each job then admits its own targets.
    named = {"roadweather.runs.sweep.SweepPlan"}.union(*map(targets_in_folder, folders))
    named.update(re.findall(r"_target_[=:]\W*([\w.]+)", " ".join(arguments)))
    sys.argv = [_TYPED[0], *for_hydra(arguments)]
    try:
        hydra.main(str(CONF), "train", execution_whitelist=sorted(named))(task)()
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise InputError(hydra_complaint(error)) from None
    except ValueError as error:
        if not str(error).startswith("Config group override"):
            raise
        raise InputError("a group takes a name, such as logger=none; ~GROUP drops it") from None


def task(config: DictConfig) -> float:
    """One run or job, maybe in a launcher's process. Returns its validation score."""
    show_progress()
    sys.argv = _TYPED  # DDP starts its other ranks with the same command
    hydra_config = HydraConfig.get()
    folder = RunFolder(Path(hydra_config.runtime.output_dir))
    in_sweep = hydra_config.mode == RunMode.MULTIRUN
    with _exiting_on_sigterm():
        is_scored = (_sweep_job if in_sweep else _single_run)(config, folder, hydra_config)
    return folder.metrics()["val/score"] if is_scored else math.nan


def _single_run(config: DictConfig, folder: RunFolder, hydra_config: Any) -> bool:
    try:
        job = resolve(config, hydra_config)
        refuse(job.ignored)
        if job.is_resumed and not folder.path.samefile(
            Path(hydra_config.runtime.cwd, config.resume)
        ):
            raise InputError(
                "hydra.run.dir would have no effect: a resumed run stays in its folder"
            )
        if is_reported := _run(job, folder, folder.path.name):
            print(summary(folder))
        return is_reported
    except BaseException as error:
        is_mistake = isinstance(error, InputError)
        if folder.last.exists() and folder.status != "done" and not is_mistake:
            words = ["roadweather", "train", f"resume={folder.path}", *_naming_code(hydra_config)]
            log.info("Continue with: %s", shlex.join(words))
        elif not any(folder.path.iterdir()):
            folder.path.rmdir()
        if isinstance(error, InputError | OSError):  # Hydra would add lines of its own
            sys.exit(f"Error: {explain(error)}")
        raise


def _sweep_job(config: DictConfig, folder: RunFolder, hydra_config: Any) -> bool:
    """A failure is shown and saved at once, and does not stop the other jobs."""
    sweep_dir = plan_file(hydra_config).parent
    shares_machine = "joblib" in hydra_config.launcher._target_
    try:
        name = announce_job(hydra_config, folder, config.seed)
        job = resolve(config, hydra_config)
        refuse({} if is_grid(hydra_config) else job.ignored)  # a grid was checked as a whole
        with spare_gpu(sweep_dir) if shares_machine else nullcontext() as gpu:
            return _run(job, folder, name, hydra_config.job.name, sweep_dir, gpu)
    except Exception as error:
        expected = isinstance(error, InputError | OSError)
        text = f"Error: {explain(error)}" if expected else traceback.format_exc()
        log.error(text)
        write_text(folder.error_file, text + "\n")
        return False


def _run(job: Job, folder: RunFolder, *place: Any) -> bool:
    job.check()
    from pytorch_lightning import disable_possible_user_warnings

    from roadweather.runs.run import run
    from roadweather.runs.tracking import Place

    # Lightning's guesses, such as that a loader wants workers, are about choices made on purpose.
    disable_possible_user_warnings()
    for library in _CHATTY:
        logging.getLogger(library).setLevel(logging.WARNING)
    return run(job, folder, Place(*place))


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """At once and quietly. The last whole epoch is on disk already."""

    def leave(*_: object) -> None:
        # Loader workers get the signal too, and torch would raise an error about their end.
        signal.signal(signal.SIGCHLD, lambda *_: None)
        sys.exit(143)

    if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:  # submitit has its own plans
        yield
        return
    signal.signal(signal.SIGTERM, leave)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _naming_code(hydra_config: Any) -> list[str]:
    """The words by which the user allowed their own code to run."""
    sources = hydra_config.runtime.config_sources
    folders = [f"--config-dir={each.path}" for each in sources if each.provider == "command-line"]
    return folders + [word for word in hydra_config.overrides.task if "_target_" in word]


def _refuse_misplaced(arguments: list[str]) -> None:
    values = dict(word.partition("=")[::2] for word in arguments)
    if values.keys().isdisjoint({"--cfg", "-c", "--info", "-i"}):
        is_sweep = not values.keys().isdisjoint({"-m", "--multirun", "sweep", "hydra.mode"})
        own, other = ("sweep", "run") if is_sweep else ("run", "sweep")
        if f"hydra.{other}.dir" in values and f"hydra.{own}.dir" not in values:
            refuse({f"hydra.{other}.dir": f"a {own} goes to hydra.{own}.dir"})
        for key in sorted({"hydra/launcher", "hydra/sweeper"} & values.keys()):
            refuse({} if is_sweep else {key: "it is for sweeps; add -m"})
    if "recipe" in values and (CONF / "experiment" / f"{values.get('experiment')}.yaml").exists():
        refuse({"experiment": "it only chooses data= and recipe="})


def _give_every_data_set_a_recipe(folders: list[Path]) -> None:
    """A data set's default recipe has its name. Without one, it gets that of `folder`."""
    data, recipes = (
        {file.stem for folder in folders for file in folder.glob(f"{group}/*.yaml")}
        for group in ("data", "recipe")
    )
    for name in data - recipes:
        ConfigStore.instance().store(
            name, {"defaults": ["folder"]}, "recipe", "_global_", replace=True
        )
