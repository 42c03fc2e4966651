"""The one predictor behind the Python API, the commands and the server."""

import os
from collections.abc import Iterable, Iterator

import numpy as np

from roadweather.inference.runtime import Runtime
from roadweather.inference.usability import why_unusable
from roadweather.media.images import Frame, ImageSource, load_frame
from roadweather.media.parallel import ordered_map
from roadweather.runs.model_files import onnx_file
from roadweather.schema.errors import InputError
from roadweather.schema.prediction import Answer, Prediction, Status

type Outputs = dict[str, np.ndarray]
"""By head: a choice's probabilities (blocks, classes), or value, low and high (blocks, 3)."""


class Predictor:
    """`model` is `weather`, `fog`, a run folder or an ONNX file. Safe to share between threads."""

    def __init__(self, model: str | os.PathLike[str] = "weather") -> None:
        self.name = os.fspath(model)
        self.runtime = Runtime(onnx_file(model))
        self.card = self.runtime.card

    def predict(self, source: ImageSource) -> Prediction:
        """Classify a path, file bytes, a PIL image or a uint8 RGB array.

        What cannot be read gives the status `error`, not an exception.
        """
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        try:
            frame = load_frame(source, self.card.frame_size)
        except InputError as error:
            return self.refusal(path, "error", str(error))
        return self.predict_frame(frame, path)

    def predict_many(self, sources: Iterable[ImageSource]) -> Iterator[Prediction]:
        """Results in input order, on all cores, in constant memory."""
        return ordered_map(self.predict, sources)

    def predict_frame(
        self, frame: Frame, path: str | None = None, quorum: int | None = None
    ) -> Prediction:
        """Classify a frame that already has the card's size."""
        if reason := why_unusable(frame):
            return self.refusal(path, "unusable", reason)
        return self.interpret(self.outputs(frame), path, quorum)

    def outputs(self, frame: Frame) -> Outputs:
        """One pass. It holds every head of the file, also where the name stands for one."""
        names = (head.name for head in self.runtime.card.heads)
        return dict(zip(names, self.runtime(frame), strict=True))

    def interpret(
        self, outputs: Outputs, path: str | None = None, quorum: int | None = None
    ) -> Prediction:
        """The row that these outputs mean. They may have been adjusted since the pass."""
        answers = {
            head.name: Answer.of(head, outputs[head.name], quorum) for head in self.card.heads
        }
        return Prediction(**vars(answers[self.card.heads[0].name]), path=path, heads=answers)

    def refusal(self, path: str | None, status: Status, reason: str) -> Prediction:
        answers = {head.name: Answer(status) for head in self.card.heads}
        return Prediction(status, path=path, heads=answers, error=reason)
