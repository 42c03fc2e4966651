"""A run with `init` takes its network and sizes from the model that it starts from."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from roadweather.nets.network import is_ours
from roadweather.runs.model_files import weights_file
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
    if "one_pass" in config["data"]:
        sizes |= {"block_size": card.block_size, "one_pass": card.one_pass}
    data = config["data"] | {key: size for key, size in sizes.items() if key in config["data"]}
    return config | {"model": model, "data": data, "choices": choices}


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
    return dict.fromkeys(sorted(changed.intersection(typed)), why)
