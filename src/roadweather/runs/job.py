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
from roadweather.runs.model_files import SHIPPED, weights_file
from roadweather.runs.settings import RunSettings
from roadweather.runs.targets import admit, maker, members, targets_in, targets_in_folder
from roadweather.schema.errors import InputError, checking
from roadweather.schema.keys import flatten, is_under, nest

LIMITS = ("trainer.max_epochs", "trainer.max_steps", "trainer.max_time")
HARDWARE = ("trainer.accelerator", "trainer.devices", "trainer.strategy", "trainer.num_nodes")
_TARGET_GROUPS = ("model", "data", "optimizer", "schedule", "loss")
_TRAINING_KEYS = ("dropout", "frozen_stages")  # of a network: its weights do not depend on them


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
    else:
        job = _started_from(plain, typed) if plain["init"] else Job(plain)
    admit(job.config, named, places)
    idle = conditions.ignored(flatten(job.config), typed)
    job.ignored |= {key: why for key, why in idle.items() if key in typed or not job.is_resumed}
    for group, _, choice in (word.partition("=") for word in words):
        if re.match(r"\[.*,", choice) and group in (*_TARGET_GROUPS, "recipe", "trainer"):
            job.ignored[f"all but one {group}"] = f"a run has one; -m {group}=A,B tries each"
    return job


def _drop_inherited_keys(plain: dict[str, Any], typed: set[str]) -> None:
    """After `model._target_=`, the keys of the default model belong to another class."""
    for group in _TARGET_GROUPS:
        if f"{group}._target_" in typed:
            node = plain[group]
            parameters = inspect.signature(
                maker({"_target_": node["_target_"]}, group).func
            ).parameters
            inherited = {
                key for key in node if not any(is_under(t, f"{group}.{key}") for t in typed)
            }
            takes_any = group == "data" and any(
                p.kind is p.VAR_KEYWORD for p in parameters.values()
            )
            if not (takes_any or inherited <= parameters.keys()):
                plain[group] = {key: node[key] for key in node if key not in inherited}
                plain["choices"][group] = node["_target_"].rpartition(".")[2]


def _resumed(folder: RunFolder, plain: dict[str, Any], typed: set[str]) -> Job:
    """The stored config, with what may change between two sittings."""
    config, ignored = folder.config(), {}
    asked, stored = flatten(plain), flatten(config)
    for key in sorted(typed - {"resume"}):
        new, old = ({k: v for k, v in flat.items() if is_under(k, key)} for flat in (asked, stored))
        if key == "logger":
            config["logger"] = plain["logger"]
        elif is_under(key, *INCIDENTAL, *LIMITS, *HARDWARE):
            for section, values in nest(new).items():
                config[section] = config.get(section, {}) | values
        elif plain["choices"].get(key, new) not in (config.get("choices", {}).get(key), old) and (
            new != old or not new
        ):
            ignored[key] = "a resumed run keeps its config; init=RUN starts a new one from it"
    return Job(config, ignored, is_resumed=True)


def _started_from(plain: dict[str, Any], typed: set[str]) -> Job:
    """The config with the network and sizes that the weights of `init` need."""
    from roadweather.nets.network import is_ours  # torch is slow to import
    from roadweather.training.finetune import read_source

    card, _ = read_source(weights_file(plain["init"]))
    model, choices = plain["model"], plain["choices"]
    if is_ours(card.network):
        kept = {key: model[key] for key in _TRAINING_KEYS if key in model and key in card.network}
        model = (
            card.network | kept | ({"pretrained": False} if "pretrained" in card.network else {})
        )
        choices = choices | {
            "model": card.config.get("choices.model") or card.network["_target_"].rpartition(".")[2]
        }
    elif is_ours(model):
        raise InputError(
            f"{plain['init']} holds the network {card.network.get('_target_')}, which is not run "
            "unasked: name it with model= or model._target_="
        )
    sizes = {"frame_size": card.frame_size, "image_size": card.input_size}
    if "one_pass" in plain["data"]:
        sizes |= {"block_size": card.block_size, "one_pass": card.one_pass}
    data = plain["data"] | {key: size for key, size in sizes.items() if key in plain["data"]}
    config = plain | {"model": model, "data": data, "choices": choices}

    asked, adopted = flatten(plain), flatten(config)
    overruled = [
        key if key in typed else "model"
        for key, value in asked.items()
        if adopted.get(key) != value
        and (key in typed or ("model" in typed and is_under(key, "model") and _shapes_weights(key)))
    ]
    return Job(
        config,
        dict.fromkeys(
            overruled, f"init={Path(plain['init']).name} brings its own network and sizes"
        ),
    )


def _shapes_weights(key: str) -> bool:
    return key.rpartition(".")[2] not in (*_TRAINING_KEYS, "pretrained")
