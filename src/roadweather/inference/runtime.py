"""An ONNX model in OpenVINO, callable from many threads at once."""

import json
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import openvino

from roadweather.core.card import METADATA_KEY, Card
from roadweather.core.errors import InputError
from roadweather.core.images import Frame
from roadweather.core.parallel import usable_cores


class Runtime:
    """With `features`, it answers with the input of the last layer in place of probabilities."""

    def __init__(self, path: Path, features: bool = False) -> None:
        core = openvino.Core()
        try:
            model = core.read_model(path)
            stored = json.loads(model.get_rt_info(["framework", METADATA_KEY]).astype(str))
        except (RuntimeError, ValueError):
            raise InputError(f"{path} is damaged, or is not a roadweather model") from None
        self.card = Card.from_dict(stored, path)
        if features:
            last = [node for node in model.get_ordered_ops() if node.get_type_name() == "MatMul"][
                -1
            ]
            model = openvino.Model([last.input_value(0)], model.get_parameters())
        model.reshape([1, self.card.frame_size, self.card.frame_size, 3])

        # One frame on each core beats all cores on one frame, and leaves no core idle in decoding.
        cores = usable_cores()
        options = {
            "NUM_STREAMS": cores,
            "INFERENCE_NUM_THREADS": cores,
            "ENABLE_CPU_PINNING": False,
        }
        if self.card.precision != "fp16":  # the default would be bf16, where the CPU has it
            options["INFERENCE_PRECISION_HINT"] = "f32"  # type: ignore[assignment]
        compiled = core.compile_model(model, "CPU", options)
        self._idle: SimpleQueue[tuple[openvino.InferRequest, np.ndarray, np.ndarray]] = (
            SimpleQueue()
        )
        for _ in range(cores):
            request = compiled.create_infer_request()
            self._idle.put(
                (request, request.get_input_tensor().data, request.get_output_tensor().data)
            )

    def __call__(self, frame: Frame) -> np.ndarray:
        """Probabilities (blocks, classes) of one frame of the card's size."""
        slot = request, frames, answers = self._idle.get()
        try:
            frames[0] = frame
            request.infer(share_outputs=True)
            return answers[0].astype(np.float64)
        finally:
            self._idle.put(slot)
