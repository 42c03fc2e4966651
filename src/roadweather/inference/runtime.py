"""An ONNX model in OpenVINO, callable from many threads at once."""

import json
import threading
from collections.abc import Iterable
from functools import cached_property, partial
from pathlib import Path
from queue import LifoQueue

import numpy as np
import openvino
from openvino import opset13

from roadweather.media.fingerprints import digest
from roadweather.media.images import Frame
from roadweather.media.parallel import ordered_map, usable_cores
from roadweather.schema.card import METADATA_KEY, Card
from roadweather.schema.errors import InputError

type _Copy = tuple[openvino.InferRequest, np.ndarray, list[np.ndarray]]
_MAX_COPIES = 8  # each holds the weights, and Python cannot feed more
_LARGE_BYTES = 64e6


class Runtime:
    """With `features`, it answers with the last layer's input (blocks, width)."""

    def __init__(self, path: Path, features: bool = False) -> None:
        core = openvino.Core()
        try:
            model = core.read_model(path)
            stored = json.loads(model.get_rt_info(["framework", METADATA_KEY]).astype(str))
        except RuntimeError, ValueError:
            raise InputError(f"{path} is damaged, or is not a roadweather model") from None
        self.card, self._path = Card.from_dict(stored, path), path
        if len(model.inputs) > 1:
            raise InputError(f"{path} lacks its backbone: run `roadweather export` on it")
        model.reshape([1, self.card.frame_size, self.card.frame_size, 3])
        if features:
            layers = [node for node in model.get_ordered_ops() if node.get_type_name() == "MatMul"]
            if not layers:
                raise InputError(f"{path} has no linear layer whose features could rank labels")
            seen = layers[-1].input_value(0)
            by_block = opset13.reshape(seen, np.array([1, -1, seen.shape[-1]]), special_zero=False)
            model = openvino.Model([by_block], model.get_parameters())

        # A one-thread copy runs in its caller's thread, a quarter faster than handing the frame
        # to OpenVINO's streams. A large model keeps all cores busy with one frame and one copy.
        cores, is_large = usable_cores(), path.stat().st_size > _LARGE_BYTES
        copies, threads = (1, cores) if is_large else (min(cores, _MAX_COPIES), 1)
        if is_large:
            _keep_weights_halved(model)
        options = {
            "NUM_STREAMS": "1",
            "INFERENCE_NUM_THREADS": str(threads),
            "ENABLE_HYPER_THREADING": "YES",
            "ENABLE_CPU_PINNING": "NO",
        }
        if self.card.precision != "fp16":  # the default would be bf16, where the CPU has it
            options["INFERENCE_PRECISION_HINT"] = "f32"
        self._compile = partial(core.compile_model, model, "CPU", options)
        self._compiling = threading.Lock()
        # Copies after the first are made when calls first overlap.
        self._idle: LifoQueue[_Copy | None] = LifoQueue()
        for _ in range(copies):
            self._idle.put(None)

    @cached_property
    def digest(self) -> str:
        """Of the model's file."""
        return digest(self._path)

    def __call__(self, frame: Frame) -> list[np.ndarray]:
        """Each head's outputs (blocks, ...) for one frame of the card's size."""
        copy = self._idle.get()
        try:
            copy = request, frames, answers = copy or self._new_copy()
            frames[0] = frame
            request.infer(share_outputs=True)
            return [answer[0].astype(np.float64) for answer in answers]
        finally:
            self._idle.put(copy)

    def _new_copy(self) -> _Copy:
        with self._compiling:
            request = self._compile().create_infer_request()
        answers = [tensor.data for tensor in request.output_tensors]
        return request, request.get_input_tensor().data, answers


def _keep_weights_halved(model: openvino.Model) -> None:
    """Mark fp16 weights as OpenVINO's own format does, or it would hold them in fp32 as well."""
    for node in model.get_ops():
        if (
            node.get_type_name() == "Convert"
            and node.get_input_element_type(0) == openvino.Type.f16
        ):
            node.get_rt_info()["decompression_0"] = ""


def verdicts(model: Path, frames: Iterable[Frame]) -> list[np.ndarray]:
    """For each head, its vote on every frame."""
    runtime = Runtime(model)
    by_head = zip(*ordered_map(runtime, frames), strict=True)
    return [
        head.vote(np.array(each)) for head, each in zip(runtime.card.heads, by_head, strict=True)
    ]
