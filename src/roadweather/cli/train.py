"""`roadweather train`: Hydra around `training.run`."""

import logging
import os
import shlex
import sys
import traceback
import uuid
import warnings
from pathlib import Path
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from roadweather.cli.main import explain, show_progress
from roadweather.cli.overrides import for_hydra
from roadweather.cli.precheck import precheck
from roadweather.core.errors import InputError
from roadweather.core.files import write_text
from roadweather.core.model_files import SHIPPED
from roadweather.core.run_folder import RunFolder, config_hash
from roadweather.training.summary import summary
from roadweather.training.sweep import announce_job, plan_file

log = logging.getLogger(__name__)
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"
_TYPED = list(sys.argv)


def plain_config(config: DictConfig) -> dict[str, Any]:
    """Resolved, with absolute paths, so that the run can go on from any folder."""
    task = OmegaConf.masked_copy(
        config, [str(key) for key in config if key not in ("hydra", "resume")]
    )
    plain: Any = OmegaConf.to_container(task, resolve=True)
    for source in (plain["data"], *plain["data"].get("extra", [])):
        if isinstance(source, dict) and source.get("root"):
            source["root"] = os.path.abspath(str(source["root"]))  # noqa: PTH100 (keeps links)
    if plain["init"] and plain["init"] not in SHIPPED:
        plain["init"] = str(Path(plain["init"]).absolute())
    return plain


def _job_folder(_root_: DictConfig) -> str:
    """Named by its config alone, so that sweeps in one folder share their common jobs."""
    choices = _root_.hydra.runtime.choices
    digest = config_hash(plain_config(_root_))
    return f"{choices['model']}-{choices['data']}-seed{_root_.seed}-{digest}"


OmegaConf.register_resolver("job_folder", _job_folder, replace=True)
OmegaConf.register_resolver("either", lambda first, second: first or second, replace=True)
OmegaConf.register_resolver("unique", lambda: uuid.uuid4().hex[:4], use_cache=True, replace=True)


def train(arguments: list[str]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # makes Hydra raise, where it would print its own advice
    sys.argv = [_TYPED[0], *for_hydra(arguments)]
    try:
        hydra.main(str(CONF), "train", execution_whitelist="roadweather.*")(task)()
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_hydra_complaint(error)) from None


def _hydra_complaint(error: Exception) -> str:
    text = str(error).partition("Config search path")[0].partition("To append to your config")[0]
    lines = [
        line.strip()
        for line in text.splitlines()
        if line.strip() and not line.startswith("See http")
    ]
    return " ".join(lines) + " (`roadweather train --help` lists the keys)"


def task(config: DictConfig) -> None:
    """One run, or one job of a sweep, maybe in a launcher's process."""
    show_progress()
    sys.argv = _TYPED  # DDP starts its other ranks with the same command
    hydra_config = HydraConfig.get()
    folder = RunFolder(Path(hydra_config.runtime.output_dir))
    if hydra_config.mode == RunMode.MULTIRUN:
        _sweep_job(config, folder, hydra_config)
        return
    try:
        plain = folder.config() if config.resume else _with_choices(config, hydra_config)
        if _run(plain, folder, folder.path.name):
            print(summary(folder))
    except BaseException as error:
        if folder.last.exists() and folder.status != "done":
            log.info("Continue with: roadweather train resume=%s", shlex.quote(str(folder.path)))
        elif not any(folder.path.iterdir()):
            folder.path.rmdir()
        if isinstance(error, InputError | OSError):  # Hydra would add lines of its own
            sys.exit(f"Error: {explain(error)}")
        raise


def _sweep_job(config: DictConfig, folder: RunFolder, hydra_config: Any) -> None:
    """A failure is shown and saved at once, and does not stop the other jobs."""
    plan = plan_file(hydra_config)
    try:
        name = announce_job(plan, folder)
        _run(_with_choices(config, hydra_config), folder, name, hydra_config.job.name, plan.parent)
    except Exception as error:
        expected = isinstance(error, InputError | OSError)
        text = f"Error: {explain(error)}" if expected else traceback.format_exc()
        log.error(text)
        write_text(folder.error_file, text + "\n")


def _with_choices(config: DictConfig, hydra_config: Any) -> dict[str, Any]:
    choices = {
        group: hydra_config.runtime.choices.get(group)
        for group in ("model", "data", "optimizer", "recipe")
    }
    return {**plain_config(config), "choices": choices}


def _run(config: dict[str, Any], folder: RunFolder, *place: Any) -> bool:
    precheck(config)
    warnings.simplefilter("ignore")  # the libraries' hints are about choices made here on purpose
    from roadweather.training.run import run
    from roadweather.training.tracking import Place

    for library in ("pytorch_lightning", "lightning_fabric", "timm", "huggingface_hub", "httpx"):
        logging.getLogger(library).setLevel(logging.ERROR)
    return run(config, folder, Place(*place))
