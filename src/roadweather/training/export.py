"""From a trained model to one ONNX file that carries its card, and back."""

import io
import logging
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from torch import Tensor

from roadweather.nets.features import trying
from roadweather.nets.model import Model
from roadweather.nets.network import is_ours
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.training.onnx_files import HALF, read_model, write_model

INPUT = "frames"


def export(model: Model, path: Path, precision: str = "fp32") -> None:
    if not model.card.calibrated:
        raise InputError(
            "the model is not calibrated, so it would never be uncertain: finish its run, "
            "or call trainer.validate(module, data) first"
        )
    if not model.card.takes_pixels:
        raise InputError(
            "the model learnt from images outside 0 to 1, which an export cannot repeat: "
            "normalise them inside the network"
        )
    graph = to_onnx(model)
    if precision == "fp16":
        _halve_weights(graph)
    write_model(graph, replace(model.card, precision=precision), path)


def to_onnx(model: Model, fold: bool = False) -> onnx.ModelProto:
    """Without `fold`, weights keep their names, so that fine-tuning can start from the file."""
    card, device, is_known = model.card, model.device, is_ours(model.card.network)
    frames = torch.zeros(2, card.frame_size, card.frame_size, 3, dtype=torch.uint8)
    outputs = [f"heads/{head.name}" for head in card.heads]
    if card.classes:
        outputs[0] = "probabilities"
    options: dict[str, Any] = {"input_names": [INPUT], "output_names": outputs, "opset_version": 18}
    try:
        with trying(model.cpu()):
            model(frames)  # its constants are made now, and not inside the graph
            # Tracing takes a second where torch.export takes ten, but knows fewer layers.
            with suppress(RuntimeError, torch.jit.TracerWarning):
                return _trace(model, frames[:1], is_known, do_constant_folding=fold, **options)
            logging.getLogger("torch.onnx").setLevel(logging.ERROR)
            batch = ({0: torch.export.Dim("n")},)
            program = torch.onnx.export(
                model, (frames,), dynamic_shapes=batch, verbose=False, **options
            )
            assert program is not None
            return program.model_proto
    except RuntimeError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"ONNX cannot express this model: {cause}") from None
    finally:
        model.to(device)


def _trace(model: Model, frames: Tensor, is_known: bool, **options: Any) -> onnx.ModelProto:
    buffer, axes = io.BytesIO(), {name: {0: "n"} for name in (INPUT, *options["output_names"])}
    # torch calls its tracer deprecated, and doubts each check of a shape. In a network that our
    # tests do not cover, the doubt may be about a branch on the pixels, so it ends the trace.
    with warnings.catch_warnings(action="ignore"):
        if not is_known:
            warnings.simplefilter("error", torch.jit.TracerWarning)
        torch.onnx.export(model, (frames,), buffer, dynamic_axes=axes, dynamo=False, **options)  # type: ignore[arg-type]
    return onnx.load_from_string(buffer.getvalue())


def round_to_half(model: Model) -> None:
    """Give the model the weights that an fp16 export stores, so that both score alike."""
    for weights in model.parameters():
        if weights.ndim > 1:
            weights.data = weights.data.half().float()


def _halve_weights(graph: onnx.ModelProto) -> None:
    for tensor in graph.graph.initializer:
        is_float = tensor.data_type == onnx.TensorProto.FLOAT
        if is_float and tensor.name.startswith("network.") and len(tensor.dims) > 1:
            name = tensor.name
            half = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, name + HALF))
            widen = onnx.helper.make_node("Cast", [name + HALF], [name], to=onnx.TensorProto.FLOAT)
            graph.graph.node.insert(0, widen)


def read_onnx(path: Path) -> tuple[Card, dict[str, Tensor]]:
    """The card, and the weights under the names that a checkpoint has."""
    graph, card = read_model(path)
    if card.precision == "int8":
        raise InputError(f"{path} does not hold trainable weights; start from its run folder")
    weights = {
        tensor.name.removesuffix(HALF): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in graph.graph.initializer
        if not tensor.external_data  # which could name any file
    }
    for node in graph.graph.node:  # equal tensors are stored once
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    return card, {f"model.{name}": value for name, value in weights.items()}
