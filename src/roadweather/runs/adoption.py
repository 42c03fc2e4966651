"""A run with `init` takes its network and sizes from the model that it starts from."""

from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

from roadweather.data.settings import BY_TARGET, FolderSettings, Settings
from roadweather.nets.network import is_ours
from roadweather.runs.conditions import ONLY_LAST_LAYER
from roadweather.runs.model_files import head_of, weights_file
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.keys import flatten
from roadweather.training.finetune import read_source

_TRAINING_KEYS = ("dropout", "frozen_stages")  # of a network: its weights do not depend on them


def adopt(config: dict[str, Any]) -> dict[str, Any]:
    card, _ = read_source(weights_file(config["init"]))
    model, choices, stored = config["model"], dict(config["choices"]), card.network
    if is_ours(stored):
        model = stored | {
            key: model[key] for key in _TRAINING_KEYS if key in model and key in stored
        }
        if "pretrained" in model:
            model["pretrained"] = False
        choices["model"] = card.config.get("choices.model") or stored["_target_"].rpartition(".")[2]
    elif is_ours(model):
        raise InputError(
            f"{config['init']} holds the network {stored.get('_target_')}, which is not run "
            "unasked: name it with model= or model._target_="
        )
    sizes = {"frame_size": card.frame_size, "image_size": card.input_size}
    if "one_pass" in config["data"] or card.one_pass:
        sizes |= {"block_size": card.block_size, "one_pass": card.one_pass}
    data = config["data"] | {key: size for key, size in sizes.items() if key in config["data"]}
    if config["finetune"]:
        data = _with_heads(data, card, head_of(config["init"]))
    return config | {"model": model, "data": data, "choices": choices}


def _with_heads(data: dict[str, Any], card: Card, first: str | None) -> dict[str, Any]:
    if not issubclass(BY_TARGET.get(data.get("_target_", ""), Settings), FolderSettings):
        raise InputError(
            "recipe=finetune needs class folders or a label table (data=folder); "
            "recipe=retrain takes any data"
        )
    return data | {
        "_target_": "roadweather.FineTuningDataModule",
        "known_heads": list(map(asdict, card.heads)),
        "first_head": first,
        "one_pass": card.one_pass,
    }


def overruled(
    asked: dict[str, Any], adopted: dict[str, Any], typed: Collection[str]
) -> dict[str, str]:
    """The typed keys that adoption has changed, and why."""
    after = flatten(adopted)
    changed = {key for key, value in flatten(asked).items() if after.get(key) != value}
    incidental = {f"model.{key}" for key in (*_TRAINING_KEYS, "pretrained")}
    if any(key.startswith("model.") for key in changed - incidental):
        changed.add("model")
    why = f"init={Path(asked['init']).name} brings its own network and sizes"
    found = dict.fromkeys(sorted(changed.intersection(typed) - {"data._target_"}), why)
    frozen = [key for key in typed if key.removeprefix("model.") in _TRAINING_KEYS]
    return found | dict.fromkeys(frozen if adopted["finetune"] else [], ONLY_LAST_LAYER)
