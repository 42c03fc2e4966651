"""What `teacher.name` stands for: a trained roadweather model, or a bare backbone."""

from pathlib import Path
from typing import Any

import torch

from roadweather.data.base import PhotoDataModule
from roadweather.data.own import OwnDataModule
from roadweather.data.settings import RoadSettings
from roadweather.media.fingerprints import digest
from roadweather.nets.model import Model
from roadweather.nets.network import rebuild_network
from roadweather.runs.folder import RunFolder
from roadweather.runs.model_files import SHIPPED, weights_file
from roadweather.runs.settings import Teacher
from roadweather.schema.errors import InputError
from roadweather.training.feature_store import store_features
from roadweather.training.finetune import read_source
from roadweather.training.following import Following, shared_heads
from roadweather.training.modules import HeadsModule
from roadweather.training.pseudo_labels import label_the_unlabelled
from roadweather.training.teacher import teach
from roadweather.training.teacher_features import backbone_identity


def teacher_identity(name: str) -> str:
    return digest(weights_file(name)) if _is_model(name) else backbone_identity(name)


def check_teacher(settings: Teacher, data: PhotoDataModule[Any]) -> None:
    """What can be refused before anything is loaded."""
    name = settings.name
    if name and settings.blends and not _is_model(name):
        raise InputError("teacher.blends needs a trained model as teacher.name, such as road-large")
    if name and settings.blends and data.frames_recur:
        raise InputError("teacher.blends never recur: set it to 0, or data.variants to null")
    if name and isinstance(data, OwnDataModule):
        raise InputError(
            "a teacher cannot follow the batches of your own DataModule; give a Dataset"
        )
    if (
        isinstance(data.settings, RoadSettings)
        and not _is_model(name or "")
        and (name or not data.settings.stand_in)
    ):
        raise InputError("these frames need a trained model as teacher.name, such as road-large")


def attach_teacher(
    settings: Teacher, module: HeadsModule, data: PhotoDataModule[Any], device: torch.device
) -> None:
    name, weight, features = str(settings.name), settings.weight, settings.features
    if not _is_model(name):
        module.imitation = teach(module.model, data, name, weight, features, device)
        return
    card, teacher = module.card, _load(name).to(device).eval().requires_grad_(False)
    if not shared_heads(card.heads, teacher.card.heads):
        raise InputError(f"the teacher {name} knows none of these: {', '.join(card.labels)}")
    if (weight or features) and card.grid > 1 and not card.one_pass:
        raise InputError("this teacher needs whole frames: set data.one_pass=true")
    label_the_unlabelled(data, teacher)
    if data.frames_recur:
        store_features(teacher)
    if weight or features:
        module.imitation = Following(
            module.model, teacher, weight, features, settings.blends, data.frames_recur
        )


def _is_model(name: str) -> bool:
    path = Path(name)
    return (
        name in SHIPPED or path.suffix in (".onnx", ".ckpt") or RunFolder(path).record_file.exists()
    )


def _load(name: str) -> Model:
    file = weights_file(name)
    card, weights = read_source(file)
    with torch.random.fork_rng([]):  # the student's run must not depend on the teacher's size
        teacher = Model(rebuild_network(card), card)
    teacher.load_weights(weights, file)
    return teacher
