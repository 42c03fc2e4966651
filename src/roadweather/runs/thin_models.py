"""A thin model is an ONNX file whose published backbone has been left out. Needs no torch.

Each missing weight is a further input of the graph, whose description is its key in the
backbone's file. The card says which file that is.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from filelock import FileLock
from onnx import helper, numpy_helper
from safetensors import safe_open

from roadweather.runs.backbones import fetch_backbone, find_backbone, hash_of
from roadweather.schema.errors import InputError
from roadweather.schema.storage import remove_partial_files
from roadweather.training.onnx_files import HALF, read_model, write_model

_BACKBONE = "network.backbone."
_TOWER = "vision_model."  # the image tower's prefix in a file that has a text tower too


def remove_backbone(whole: Path, target: Path, hub_name: str | None = None) -> None:
    """`hub_name` is needed if the network read its backbone from a folder."""
    model, card = read_model(whole)
    graph, name = model.graph, hub_name or str(card.network.get("name"))
    frozen = [tensor for tensor in graph.initializer if tensor.name.startswith(_BACKBONE)]
    if not frozen:
        raise InputError("this model has no backbone that could be left out")
    if not hub_name and (Path(name).is_absolute() or Path(name).is_dir()):
        raise InputError(f"the backbone came from the folder {name}; give its --hub-name")
    file = fetch_backbone(name, "main")
    with safe_open(file, "numpy") as published:
        keys = {key.removeprefix(_TOWER): key for key in published.keys()}  # noqa: SIM118
        for tensor in frozen:
            key = keys.get(tensor.name.removeprefix(_BACKBONE).removesuffix(HALF))
            own = numpy_helper.to_array(tensor)
            if not key or not np.array_equal(own, published.get_tensor(key).astype(own.dtype)):
                raise InputError(f"the model's backbone differs from {name} at {tensor.name}")
            graph.input.append(
                helper.make_tensor_value_info(tensor.name, tensor.data_type, own.shape, key)
            )
    kept = [tensor for tensor in graph.initializer if not tensor.name.startswith(_BACKBONE)]
    del graph.initializer[:]
    graph.initializer.extend(kept)
    origin = {"name": name, "revision": file.parent.name, "sha256": hash_of(file)}
    write_model(
        model, replace(card, backbone=origin, network=card.network | {"name": name}), target
    )


def add_backbone(thin: Path, target: Path) -> None:
    """A model that lacks nothing is copied."""
    model, card = read_model(thin)
    if missing := model.graph.input[1:]:
        if card.backbone.keys() != {"name", "revision", "sha256"}:
            raise InputError(f"{thin} does not say where its backbone is")
        with safe_open(find_backbone(**card.backbone), "numpy") as published:
            model.graph.initializer.extend(
                _weights(place, published.get_tensor(place.doc_string)) for place in missing
            )
        del model.graph.input[1:]
    write_model(model, card, target)


def add_backbone_once(thin: Path, target: Path) -> None:
    """Of several processes, one does the work and the others wait for it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.parent / ".lock"):
        if not target.exists():
            remove_partial_files(target.parent)
            add_backbone(thin, target)


def _weights(place: onnx.ValueInfoProto, values: np.ndarray) -> onnx.TensorProto:
    dtype = helper.tensor_dtype_to_np_dtype(place.type.tensor_type.elem_type)
    return numpy_helper.from_array(values.astype(dtype), place.name)
