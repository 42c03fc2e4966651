"""A camera's own baseline: how foggy its clearest hours look to the model.

A veiled lens, or a view that is mostly pale sky, makes a model see some fog in every frame. What
is left of it in the camera's clearest hours is not weather, so it is taken off later frames.
"""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Self

import numpy as np

from roadweather.schema.errors import InputError, NewerFormatError, checking
from roadweather.schema.heads import Choice, Head, Quantity
from roadweather.schema.names import find_class

FORMAT_VERSION = 1

# An amount of fog is the log-odds of the class `foggy`.
_DENSE = 3.0  # an hour with more is real fog, however long it lasts
_CLEAR = -2.0  # a camera whose clearest hours have no more needs no correction
_CLEAR_METRES = 10_000  # the same for visibility
_ALIKE = 2.0  # a day whose clearest hour has this much more than another day's never cleared
_DAYS = 28  # remembered; a thin fog would have to outlast them to look normal
_DAYS_TO_TRUST = 4  # the correction grows over these, since the first may all be hazy

type _Outputs = dict[str, np.ndarray]


@dataclass
class _History:
    """One camera by day, or by night. Means over hours make the frame rate irrelevant.

    A reading is the fog in the whole frame, and then a number for each block of each head.
    """

    hour: int = 0
    """The one in progress, counted from 1970."""
    frames: int = 0
    mean: list[float] = field(default_factory=list)
    """The mean reading of that hour's frames."""
    days: list[list[float]] = field(default_factory=list)
    """The clearest hour of each day that had frames."""
    day_began: int = 0
    """A day is any 24 hours, so that one night's fog does not count as two days."""

    def turn_to(self, hour: int) -> None:
        if hour != self.hour and self.frames:
            mean = [round(value, 3) for value in self.mean]
            if self.days and abs(self.hour - self.day_began) < 24:
                self.days[-1] = min(self.days[-1], mean)
            else:
                self.days, self.day_began = [*self.days, mean][-_DAYS:], self.hour
            self.frames, self.mean = 0, []
        self.hour = hour

    def add(self, reading: np.ndarray) -> None:
        self.frames += 1
        mean = np.array(self.mean) if self.mean else reading
        self.mean = (mean + (reading - mean) / self.frames).tolist()

    def excess(self, clear: np.ndarray) -> np.ndarray:
        """How far the camera's reading in clear weather lies above `clear`."""
        days = np.array([day for day in self.days if day[0] < _DENSE])
        if not len(days):
            return np.zeros_like(clear)
        normal = days[days[:, 0] <= days[:, 0].min() + _ALIKE].mean(axis=0)
        return (normal[1:] - clear).clip(0) * min(1, len(days) / _DAYS_TO_TRUST)


@dataclass
class _State:
    format_version: int
    heads: dict[str, int]
    """The blocks of each, in the order of a reading."""
    lights: dict[str, _History]


class CameraBaseline:
    """Corrects one camera's frames from its earlier ones. It only ever takes fog off."""

    def __init__(self, heads: Sequence[Head]) -> None:
        """`heads` are all those of the model's file."""
        choices = [head for head in heads if isinstance(head, Choice)]
        foggy = [head for head in choices if find_class("foggy", head.classes)]
        if not foggy:
            raise InputError("a baseline corrects fog, and this model has no class foggy")
        self.heads = [head for head in heads if head in foggy or _is_visibility(head)]
        """Those that it corrects."""
        self._judge = max(foggy, key=lambda head: head.blocks)
        self._screens = [head for head in choices if head.screens]
        self._light = next((head for head in choices if head.name == "light"), None)
        lights = self._light.classes if self._light else ["any"]
        self._histories = {light: _History() for light in lights}
        self._sizes = {head.name: head.blocks for head in self.heads}
        levels = [_CLEAR if head in foggy else -math.log(_CLEAR_METRES) for head in self.heads]
        self._clear = np.repeat(levels, list(self._sizes.values()))

    def update(self, time: datetime, outputs: _Outputs) -> _Outputs:
        """Correct a frame's `Predictor.outputs`, and learn from them for the hours to come.

        A frame that a head screens out is returned as it is, and teaches nothing.
        """
        reading = self._read(outputs)
        is_screened = any(head.vote(outputs[head.name]).argmax() for head in self._screens)
        if is_screened or not np.isfinite(reading).all():
            return outputs
        histories = list(self._histories.values())
        lights = self._light.vote(outputs[self._light.name]) if self._light else np.ones(1)
        for history in histories:
            history.turn_to(int(time.timestamp() // 3600))
        histories[lights.argmax()].add(reading)
        # At dusk the correction passes gradually from the day's to the night's.
        excess = lights @ [history.excess(self._clear) for history in histories]
        by_head = np.split(excess, np.cumsum(list(self._sizes.values()))[:-1])
        return outputs | {
            head.name: _without(part, head, outputs[head.name])
            for head, part in zip(self.heads, by_head, strict=True)
            if part.any()
        }

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. They hold only for the model whose outputs they came from."""
        return asdict(_State(FORMAT_VERSION, self._sizes, self._histories))

    @classmethod
    def from_dict(cls, stored: object, heads: Sequence[Head]) -> Self:
        from pydantic import TypeAdapter  # `eval` need not wait for it

        found = stored.get("format_version") if isinstance(stored, dict) else None
        if isinstance(found, int) and found > FORMAT_VERSION:
            raise NewerFormatError(f"the baseline has format version {found}; upgrade roadweather")
        with checking("baseline"):
            state = TypeAdapter(_State).validate_python(stored)
        baseline = cls(heads)
        histories = state.lights.values()
        widths = {len(reading) for each in histories for reading in (each.mean, *each.days)}
        if (
            list(state.heads.items()) != list(baseline._sizes.items())
            or list(state.lights) != list(baseline._histories)
            or widths - {0, 1 + len(baseline._clear)}
        ):
            raise InputError("the baseline is damaged, or is of a model with other heads")
        baseline._histories = state.lights
        return baseline

    def _read(self, outputs: _Outputs) -> np.ndarray:
        frame = self._judge.vote(outputs[self._judge.name])[None]
        by_head = (_fog(head, outputs[head.name]) for head in self.heads)
        return np.concatenate([_fog(self._judge, frame), *by_head])


def _is_visibility(head: Head) -> bool:
    return isinstance(head, Quantity) and (head.name, head.unit) == ("visibility", "metres")


def _foggy(head: Choice) -> np.ndarray:
    """A mask of the classes."""
    return np.array(head.classes) == find_class("foggy", head.classes)


def _fog(head: Head, outputs: np.ndarray) -> np.ndarray:
    """For each block, a logarithm that grows with the fog."""
    if isinstance(head, Quantity):
        return -np.log(outputs[:, 0].clip(1))
    share = (outputs @ _foggy(head)).clip(1e-5, 1 - 1e-5)
    return np.log(share / (1 - share))


def _without(excess: np.ndarray, head: Head, outputs: np.ndarray) -> np.ndarray:
    factor = np.exp(excess)[:, None]
    if isinstance(head, Quantity):
        # A veil adds to the air's extinction, 1 / visibility, so it matters little in dense fog.
        veil = (factor - 1) / _CLEAR_METRES
        return outputs / np.maximum(1 - veil * outputs, 1 / factor)
    odds = outputs / factor ** _foggy(head)
    return odds / odds.sum(axis=1, keepdims=True)
