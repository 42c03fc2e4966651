"""What earlier releases stored, in today's format. Files are upgraded as they are read.

No other module knows an old format. tests/fixtures holds files of each version.
"""

from typing import Any

from roadweather.schema.errors import InputError, NewerFormatError
from roadweather.schema.keys import flatten, nest

FORMAT_VERSION = 3
"""Of checkpoints, ONNX files, run folders and sweep plans."""
type Stored = dict[str, Any]

_DATA_TARGETS = {
    "roadweather.data.folder.FolderData": "roadweather.FolderDataModule",
    "roadweather.data.fogged.FoggedData": "roadweather.SyntheticFogDataModule",
}


def version(stored: object, origin: object) -> int:
    found = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(found, int):
        raise InputError(f"{origin} is damaged, or was not written by roadweather")
    if found > FORMAT_VERSION:
        raise NewerFormatError(
            f"{origin} has format version {found}; upgrade roadweather to open it"
        )
    return found


def card(stored: Any, origin: object) -> Stored:
    found = version(stored, origin)
    values = dict(stored) if found > 1 else _card_with_heads(stored)
    return values if found > 2 else values | {"heads": list(map(_with_offsets, values["heads"]))}


def _with_offsets(stored: Stored) -> Stored:
    head = dict(stored)
    if bias := head.pop("bias", 0):  # of the last class
        head["offsets"] = [0.0] * (len(head["classes"]) - 1) + [bias]
    return head


def _card_with_heads(stored: Stored) -> Stored:
    values = dict(stored)
    task, classes = values.pop("task"), values["classes"]
    head = {key: values.pop(key) for key in ("classes", "quorum", "temperature", "min_confidence")}
    head |= {"name": task, "bias": values.pop("fog_bias")}
    head["grid"] = values["grid"] if task == "fog" else None
    if values["network"]["_target_"].endswith(".DarkChannel"):  # it took the second class for fog
        values["network"] = values["network"] | {"fog_class": classes[1]}
    return values | {"heads": [head], "calibrated": bool(values["scores"])}


def checkpoint(stored: Stored, origin: object) -> Stored:
    if version(stored.get("card"), origin) > 1:
        return stored
    state = {
        key.replace("classifier.", "model.", 1) if key.startswith("classifier.") else key: value
        for key, value in stored["state_dict"].items()
    }
    return stored | {"state_dict": state}


def config(stored: Stored) -> Stored:
    """A run's config. Version 1 is known by its key `label_smoothing`."""
    if "label_smoothing" not in stored:
        return stored
    values = dict(stored)
    schedule, logger = dict(values["schedule"]), dict(values["logger"])
    kind, name = schedule.pop("kind"), logger.pop("name")
    values["schedule"] = {"_target_": f"roadweather.training.schedules.{kind}"}
    values["schedule"] |= schedule if kind == "step" else {}
    values["loss"] = {
        "_target_": "torch.nn.CrossEntropyLoss",
        "label_smoothing": values.pop("label_smoothing"),
    }
    values["logger"] = {
        "none": {},
        "wandb": logger | {"_target_": "roadweather.runs.tracking.wandb_logger"},
        "csv": {name: {"_target_": "pytorch_lightning.loggers.CSVLogger", "name": name}},
        "tensorboard": {
            name: {"_target_": "pytorch_lightning.loggers.TensorBoardLogger", "name": name}
        },
    }[name]
    if values["optimizer"].get("fused"):
        values["optimizer"] = values["optimizer"] | {"fused": None}
    values["trainer"] = values["trainer"] | {"log_every_n_steps": None}
    target = values["data"]["_target_"]
    values["data"] = values["data"] | {"_target_": _DATA_TARGETS.get(target, target), "rules": 1}
    return values


def record(stored: Any, origin: object) -> Stored:
    """`run.json`. Of what a run was made from, version 1 knows only its photos."""
    if version(stored, origin) > 1:
        return stored
    return stored | {
        "config": flatten(config(nest(stored["config"]))),
        "inputs": {"photos": stored["dataset"]["hash"]},
        "heads": {"fog" if "data.blocks" in stored["config"] else "weather": "choice"},
    }


def metrics(stored: Stored) -> Stored:
    """`metrics.json`. With one head, the score that ranks runs is the accuracy."""
    if "val/score" in stored:
        return stored
    return stored | {"val/score": stored["val/accuracy"], "test/score": stored.get("test/accuracy")}


def plan(stored: Any, origin: object) -> Stored:
    if version(stored, origin) > 1:
        return stored
    return stored | {"jobs": [job | {"swept": job["arm"].split()} for job in stored["jobs"]]}
