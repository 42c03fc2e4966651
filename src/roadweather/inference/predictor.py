"""The one predictor behind the Python API, the commands and the server."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

import numpy as np

from roadweather.inference.runtime import Runtime
from roadweather.inference.usability import why_unusable
from roadweather.media.images import Frame, ImageSource, load_image, to_frame
from roadweather.media.parallel import ordered_map
from roadweather.runs.model_files import SHIPPED, head_of, onnx_file
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice
from roadweather.schema.prediction import Answer, Prediction, Status
from roadweather.schema.secrets import public_name

type Outputs = dict[str, np.ndarray]
"""By head: a choice's probabilities (blocks, classes), or value, low and high (blocks, 3)."""

_shipped_runtimes: WeakValueDictionary[Path, Runtime] = WeakValueDictionary()


class Predictor:
    """`model` is `road`, `road-large`, `weather`, `fog`, a run folder or an ONNX file.

    Safe to share between threads.
    """

    def __init__(self, model: str | os.PathLike[str] = "road") -> None:
        self.name = os.fspath(model)
        file = onnx_file(model)
        # Names of one file share its runtime. A user's file may have changed since it was read.
        known = _shipped_runtimes if model in SHIPPED else {}
        self.runtime: Runtime = known.get(file) or known.setdefault(file, Runtime(file))
        whole, head = self.runtime.card, head_of(model)
        self.card = _card_of_head(whole, head) if head else whole
        self._screens = [each for each in whole.heads if isinstance(each, Choice) and each.screens]

    def predict(self, source: ImageSource) -> Prediction:
        """Classify a path, file bytes, a PIL image or a uint8 RGB array.

        What cannot be read gives the status `error`, not an exception.
        """
        path = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        try:
            image = load_image(source, at_least=self.card.frame_size)
        except InputError as error:
            return self.refusal(path, "error", str(error))
        return self.predict_frame(to_frame(image, self.card.frame_size), path, size=image.size)

    def predict_many(self, sources: Iterable[ImageSource]) -> Iterator[Prediction]:
        """Results in input order, on all cores, in constant memory."""
        return ordered_map(self.predict, sources)

    def predict_frame(
        self,
        frame: Frame,
        path: str | None = None,
        quorum: int | None = None,
        size: tuple[int, int] | None = None,
    ) -> Prediction:
        """Classify a frame that already has the card's size. `size` is that of its picture."""
        if reason := why_unusable(frame, size):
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
        screened = {head.name: Answer.of(head, outputs[head.name]) for head in self._screens}
        for head in self._screens:
            if (label := screened[head.name].label) != head.classes[0]:
                reason = f"the {head.name} is {label}".replace("_", " ")
                refusal = self.refusal(path, "unusable", reason)
                answers = {name: screened.get(name, each) for name, each in refusal.heads.items()}
                return replace(refusal, heads=answers)
        answers = {
            head.name: screened.get(head.name) or Answer.of(head, outputs[head.name], quorum)
            for head in self.card.heads
        }
        # Dense fog and a grey card look alike: such a picture keeps its labels, but none is `ok`.
        if any(answer.status != "ok" for answer in screened.values()):
            answers = {name: replace(each, status="uncertain") for name, each in answers.items()}
        return Prediction(**vars(answers[self.card.heads[0].name]), path=path, heads=answers)

    def refusal(self, path: str | None, status: Status, reason: str) -> Prediction:
        if path and status == "error":  # an address in place of a file may hold a password
            if re.match(r"\w\w+:/", path):
                reason = "this is a URL: save the picture first, or use `roadweather watch`"
            path = public_name(path)
        answers = {head.name: Answer.withheld(head, status) for head in self.card.heads}
        first = answers[self.card.heads[0].name]
        return Prediction(**vars(first), path=path, heads=answers, error=reason)


def _card_of_head(card: Card, name: str) -> Card:
    """As if the model had this head alone."""
    (head,) = (each for each in card.heads if each.name == name)
    scores = {
        key.replace(f"/{name}/", "/"): value
        for key, value in card.scores.items()
        if f"/{name}/" in key
    }
    alone = replace(card, heads=[head], scores=scores)
    return alone if head.grid else replace(alone, block_size=card.input_size, one_pass=False)
