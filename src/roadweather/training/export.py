"""From a trained classifier to one ONNX file that carries its card, and back."""

import io
import json
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper

from roadweather.core.card import METADATA_KEY, Card
from roadweather.core.errors import InputError
from roadweather.core.files import write_bytes
from roadweather.nets.classifier import BlockClassifier

INPUT, OUTPUT = "frames", "probabilities"
_HALF = ".fp16"


def export(classifier: BlockClassifier, path: Path, precision: str = "fp32") -> None:
    graph = to_onnx(classifier)
    if precision == "fp16":
        _halve_weights(graph)
    write_model(graph, replace(classifier.card, precision=precision), path)


def to_onnx(classifier: BlockClassifier, fold: bool = False) -> onnx.ModelProto:
    """Without `fold`, weights keep their names, so that fine-tuning can start from the file."""
    side, buffer = classifier.card.frame_size, io.BytesIO()
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                classifier.cpu().eval(),
                (torch.zeros(1, side, side, 3, dtype=torch.uint8),),
                buffer,  # type: ignore[arg-type]
                input_names=[INPUT],
                output_names=[OUTPUT],
                dynamic_axes={INPUT: {0: "n"}, OUTPUT: {0: "n"}},
                opset_version=18,
                do_constant_folding=fold,
                dynamo=False,  # tracing takes a second, where torch.export takes ten
            )
    except RuntimeError as error:
        raise InputError(f"ONNX cannot express this model: {str(error).splitlines()[0]}") from None
    return onnx.load_from_string(buffer.getvalue())


def write_model(graph: onnx.ModelProto, card: Card, path: Path) -> None:
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(card.to_dict())})
    for node in graph.graph.node:
        node.ClearField("doc_string")  # would hold the paths of the exporting machine
    write_bytes(path, graph.SerializeToString())


def round_to_half(classifier: BlockClassifier) -> None:
    """Give the classifier the weights that an fp16 export stores, so that both score alike."""
    for weights in classifier.parameters():
        if weights.ndim > 1:
            weights.data = weights.data.half().float()


def _halve_weights(graph: onnx.ModelProto) -> None:
    for tensor in graph.graph.initializer:
        if tensor.name.startswith("network.") and len(tensor.dims) > 1:
            name = tensor.name
            half = numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(half, name + _HALF))
            widen = onnx.helper.make_node("Cast", [name + _HALF], [name], to=onnx.TensorProto.FLOAT)
            graph.graph.node.insert(0, widen)


def classifier_from_onnx(path: Path) -> BlockClassifier:
    try:
        graph = onnx.load_from_string(path.read_bytes())
        stored = json.loads(
            {entry.key: entry.value for entry in graph.metadata_props}[METADATA_KEY]
        )
    except Exception:  # protobuf's errors have no common base with the others
        raise InputError(f"{path} is not a roadweather model") from None
    classifier = BlockClassifier(Card.from_dict(stored, path))
    weights = {
        tensor.name.removesuffix(_HALF): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in graph.graph.initializer
    }
    for node in graph.graph.node:  # equal tensors are stored once
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    missing = classifier.load_state_dict(weights, strict=False).missing_keys
    if any(not name.endswith("num_batches_tracked") for name in missing):
        raise InputError(f"{path} does not hold trainable weights; start from its run folder")
    return classifier.eval()
