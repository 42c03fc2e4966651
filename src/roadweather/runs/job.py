"""From what Hydra composed to the plain config of one run."""

import inspect
import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from roadweather.data.settings import BY_TARGET, require_root
from roadweather.runs import conditions
from roadweather.runs.folder import RunFolder
from roadweather.runs.identity import INCIDENTAL
from roadweather.runs.model_files import SHIPPED
from roadweather.runs.settings import RunSettings
from roadweather.runs.targets import admit, maker, members, targets_in, targets_in_folder
from roadweather.schema.errors import InputError, checking
from roadweather.schema.keys import flatten, is_under, nest

LIMITS = ("trainer.max_epochs", "trainer.max_steps", "trainer.max_time")
HARDWARE = ("trainer.accelerator", "trainer.devices", "trainer.strategy", "trainer.num_nodes")
_TARGET_GROUPS = ("model", "data", "optimizer", "schedule", "loss")


@dataclass
class Job:
    config: dict[str, Any]
    """Resolved, with absolute paths, so that the run can go on from any folder."""
    ignored: dict[str, str] = field(default_factory=dict)
    """The keys that the user set in vain, and why."""
    is_resumed: bool = False

    @cached_property
    def settings(self) -> RunSettings:
        with checking(""):
            return RunSettings(**self.config)

    def check(self) -> None:
        """The mistakes that can be named at once, before torch takes seconds to load."""
        members(self.settings.logger, "logger")
        data = dict(self.settings.data)
        if kind := BY_TARGET.get(data.pop("_target_", "")):
            with checking("data"):
                settings = kind(**data)
            if not settings.demo:
                require_root(settings)


def refuse(ignored: dict[str, str]) -> None:
    for key, why in ignored.items():
        raise InputError(f"{key} would have no effect: {why}")


def plain_config(config: DictConfig, hydra: Any) -> dict[str, Any]:
    task = OmegaConf.masked_copy(
        config, [str(key) for key in config if key not in ("hydra", "resume")]
    )
    plain: Any = OmegaConf.to_container(task, resolve=True, throw_on_missing=True)
    plain["choices"] = {
        group: choice if choice is None else str(choice)
        for group, choice in hydra.runtime.choices.items()
        if not group.startswith(("hydra/", "sweep")) and "/" not in group
    }
    here = Path(hydra.runtime.cwd)
    data = plain.get("data") or {}
    for source in (data, *(data["extra"] if isinstance(data.get("extra"), list) else [])):
        if isinstance(source, dict) and source.get("root"):
            source["root"] = os.path.abspath(here / str(source["root"]))  # noqa: PTH100 (keeps links)
    if plain["init"] and plain["init"] not in SHIPPED:
        plain["init"] = str(here / str(plain["init"]))
    return plain


def resolve(config: DictConfig, hydra: Any) -> Job:
    """`hydra` is the node of that name."""
    plain, words = plain_config(config, hydra), list(hydra.overrides.task)
    typed = {re.split("[=@]", word.lstrip("+~"))[0] for word in words}
    folders = [
        Path(source.path)
        for source in hydra.runtime.config_sources
        if source.schema == "file" and source.provider != "main"
    ]
    named, places = targets_in(plain), [Path(hydra.runtime.cwd), *folders]
    admit(plain, named, places)
    _drop_inherited_keys(plain, typed)
    if config.resume:
        job = _resumed(RunFolder(Path(hydra.runtime.cwd, config.resume)), plain, typed)
        named = named.union(*map(targets_in_folder, folders))
    elif plain["init"]:
        from roadweather.runs.adoption import adopt, overruled  # torch is slow to import

        adopted = adopt(plain)
        job = Job(adopted, overruled(plain, adopted, typed))
    else:
        job = Job(plain)
    admit(job.config, named, places)
    idle = conditions.ignored(flatten(job.config), typed)
    job.ignored |= {key: why for key, why in idle.items() if key in typed or not job.is_resumed}
    for group, _, choice in (word.partition("=") for word in words):
        if re.match(r"\[.*,", choice) and group in (*_TARGET_GROUPS, "recipe", "trainer"):
            job.ignored[f"all but one {group}"] = f"a run has one; -m {group}=A,B tries each"
    return job


def _drop_inherited_keys(plain: dict[str, Any], typed: set[str]) -> None:
    """After `model._target_=`, the keys of the default model belong to another class."""
    for group in (group for group in _TARGET_GROUPS if f"{group}._target_" in typed):
        node = plain[group]
        target = maker({"_target_": node["_target_"]}, group).func
        parameters = inspect.signature(target).parameters
        own = {key.split(".")[1] for key in typed if key.startswith(f"{group}.")}
        # A subclass of our DataModules takes its settings as **keywords.
        takes_all = group == "data" and any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        if not (takes_all or node.keys() - own <= parameters.keys()):
            plain[group] = {key: value for key, value in node.items() if key in own}
        plain["choices"][group] = node["_target_"].rpartition(".")[2]


def _resumed(folder: RunFolder, plain: dict[str, Any], typed: set[str]) -> Job:
    """The stored config, with what may change between two sittings."""
    config, ignored = folder.config(), {}
    for key in sorted(typed - {"resume"}):
        if key == "logger":
            config["logger"] = plain["logger"]
        elif is_under(key, *INCIDENTAL, *LIMITS, *HARDWARE):
            for section, values in nest(_values_under(key, plain)).items():
                config[section] = config.get(section, {}) | values
        elif not _agree(key, plain, config):
            ignored[key] = "a resumed run keeps its config; init=RUN starts a new one from it"
    return Job(config, ignored, is_resumed=True)


def _agree(key: str, asked: dict[str, Any], stored: dict[str, Any]) -> bool:
    """On the choice of a group, or else on the values."""
    if key in asked["choices"] and asked["choices"][key] == stored.get("choices", {}).get(key):
        return True
    return _values_under(key, asked) == _values_under(key, stored) != {}


def _values_under(key: str, config: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flatten(config).items() if is_under(name, key)}
