"""An ONNX graph and its card in one file. Needs no torch."""

import json
from pathlib import Path

import onnx

from roadweather.schema.card import METADATA_KEY, Card
from roadweather.schema.errors import InputError
from roadweather.schema.storage import write_bytes

HALF = ".fp16"
"""Ends the name of a weight that is stored at half size."""


def write_model(graph: onnx.ModelProto, card: Card, path: Path) -> None:
    onnx.helper.set_model_props(graph, {METADATA_KEY: json.dumps(card.to_dict())})
    for node in graph.graph.node:
        for field in ("doc_string", "metadata_props"):  # they hold the exporting machine's paths
            node.ClearField(field)
    write_bytes(path, graph.SerializeToString())


def read_model(path: Path) -> tuple[onnx.ModelProto, Card]:
    try:
        graph = onnx.load_from_string(path.read_bytes())
        stored = json.loads(
            {entry.key: entry.value for entry in graph.metadata_props}[METADATA_KEY]
        )
    except Exception:  # protobuf's errors have no common base with the others
        raise InputError(f"{path} is not a roadweather model") from None
    return graph, Card.from_dict(stored, path)
