"""int8 export: calibrated on training photos, and compared with the original on validation."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from scipy.stats import binomtest

from roadweather.data.base import PhotoDataModule
from roadweather.media.images import Frame
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice
from roadweather.schema.text import percent
from roadweather.training.export import INPUT
from roadweather.training.onnx_files import write_model

log = logging.getLogger(__name__)
type Judge = Callable[[Path, Iterable[Frame]], list[np.ndarray]]
"""Each head's verdicts on the frames, by the model in a file, in the runtime that deploys it."""
_CALIBRATION_BLOCKS = 256


class _Frames(CalibrationDataReader):
    def __init__(self, frames: Iterable[Frame]) -> None:
        self.frames = iter(frames)

    def get_next(self) -> dict[str, np.ndarray] | None:
        frame = next(self.frames, None)
        return None if frame is None else {INPUT: frame[None]}


def export_int8(
    graph: onnx.ModelProto, card: Card, data: PhotoDataModule[Any], path: Path, judge: Judge
) -> None:
    cases, train = data.partition.scored["val"], data.partition.train
    with tempfile.TemporaryDirectory() as scratch:
        original, quantised = Path(scratch, "fp32.onnx"), Path(scratch, "int8.onnx")
        write_model(graph, replace(card, precision="fp32"), original)
        order = np.random.default_rng(0).permutation(len(train))
        shown = data.cases(
            [train[at] for at in order[: max(16, _CALIBRATION_BLOCKS // card.grid**2)]]
        )
        logging.disable(logging.WARNING)  # the quantiser advises through the root logger
        try:
            quantize_static(
                original,
                quantised,
                _Frames(data.render(case)[0] for case in shown),
                op_types_to_quantize=["Conv", "Gemm"],
                per_channel=True,
                reduce_range=True,  # 8-bit weights overflow on CPUs without VNNI
                activation_type=QuantType.QUInt8,
                extra_options={
                    "OpTypesToExcludeOutputQuantization": ["Conv", "Gemm"],
                    "QuantizeBias": False,
                },
            )
        finally:
            logging.disable(logging.NOTSET)
        graph = onnx.load(quantised)
        truth = np.stack([data.render(case)[1].truth for case in cases])
        before, after = (
            _hits(card, judge(model, (data.render(case)[0] for case in cases)), truth)
            for model in (original, quantised)
        )
    for name in before:
        comparison = (
            f"{name} is right on validation for {percent(before[name].mean())} in fp32, "
            f"{percent(after[name].mean())} in int8"
        )
        if is_clearly_worse(before[name], after[name]):
            raise InputError(f"int8 was not written: {comparison}")
        log.info("On %d frames: %s.", len(before[name]), comparison)
    # The run's other scores are not this file's.
    scores = {"val/accuracy": float(after[card.heads[0].name].mean())} if card.classes else {}
    write_model(graph, replace(card, precision="int8", scores={**scores}), path)


def _hits(card: Card, verdicts: list[np.ndarray], truth: np.ndarray) -> dict[str, np.ndarray]:
    """For each head's labelled frames: the class is right, or the value is in the interval."""
    hits = {}
    for head, verdict, true in zip(card.heads, verdicts, truth.T, strict=True):
        if isinstance(head, Choice):
            right = verdict.argmax(axis=1) == true
        else:
            right = (verdict[:, 1] <= true) & (true <= verdict[:, 2])
        hits[head.name] = right[~np.isnan(true)]
    return hits


def is_clearly_worse(before: np.ndarray, after: np.ndarray) -> bool:
    """By more than a point, and by more than noise in McNemar's exact test."""
    lost, gained = int((before & ~after).sum()), int((after & ~before).sum())
    if lost - gained <= 0.01 * len(before):
        return False
    return bool(binomtest(lost, lost + gained, alternative="greater").pvalue < 0.05)
