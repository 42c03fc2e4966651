"""The one predictor behind the Python API, the commands and the server."""

import os
from collections.abc import Iterable, Iterator

import numpy as np

from roadweather.core.blocks import FOG_CLASSES, FOGGY, vote
from roadweather.core.errors import InputError
from roadweather.core.images import Frame, ImageSource, load_frame
from roadweather.core.model_files import onnx_file
from roadweather.core.parallel import ordered_map
from roadweather.inference.prediction import Block, Prediction
from roadweather.inference.runtime import Runtime
from roadweather.inference.usability import why_unusable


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
            return Prediction(path, "error", error=str(error))
        return self.predict_frame(frame, path)

    def predict_many(self, sources: Iterable[ImageSource]) -> Iterator[Prediction]:
        """Results in input order, on all cores, in constant memory."""
        return ordered_map(self.predict, sources)

    def predict_frame(
        self, frame: Frame, path: str | None = None, quorum: int | None = None
    ) -> Prediction:
        """Classify a frame that already has the card's size."""
        if reason := why_unusable(frame):
            return Prediction(path, "unusable", error=reason)
        card, blocks = self.card, self.runtime(frame)
        verdict = vote(blocks, quorum or card.quorum).tolist()
        confidence = max(verdict)
        return Prediction(
            path,
            "ok" if confidence >= card.min_confidence else "uncertain",
            card.classes[verdict.index(confidence)],
            round(confidence, 5),
            {name: round(value, 5) for name, value in zip(card.classes, verdict, strict=True)},
            self._blocks(blocks) if card.task == "fog" else (),
        )

    def _blocks(self, probabilities: np.ndarray) -> tuple[Block, ...]:
        return tuple(
            Block(*divmod(number, self.card.grid), FOG_CLASSES[foggy >= 0.5], round(foggy, 5))
            for number, foggy in enumerate(probabilities[:, FOGGY].tolist())
        )
