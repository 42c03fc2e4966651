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

from roadweather.core.errors import InputError
from roadweather.core.images import Frame
from roadweather.core.text import percent
from roadweather.data.base import PhotoData
from roadweather.nets.classifier import BlockClassifier
from roadweather.training.export import INPUT, to_onnx, write_model

log = logging.getLogger(__name__)
Judge = Callable[[Path, Iterable[Frame]], np.ndarray]
"""The class index that the model in a file gives each frame, in the runtime that deploys it."""
_CALIBRATION_BLOCKS = 256


class _Frames(CalibrationDataReader):
    def __init__(self, frames: Iterable[Frame]) -> None:
        self.frames = iter(frames)

    def get_next(self) -> dict[str, np.ndarray] | None:
        frame = next(self.frames, None)
        return None if frame is None else {INPUT: frame[None]}


def export_int8(
    classifier: BlockClassifier, data: PhotoData[Any], path: Path, judge: Judge
) -> None:
    card, cases = classifier.card, data.scored["val"]
    with tempfile.TemporaryDirectory() as scratch:
        original, quantised = Path(scratch, "fp32.onnx"), Path(scratch, "int8.onnx")
        write_model(to_onnx(classifier, fold=True), card, original)
        shown = data.training_cases(max(16, _CALIBRATION_BLOCKS // card.grid**2))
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
        labels = np.array([case.label for case in cases])
        before, after = (
            judge(model, (data.render(case)[0] for case in cases)) == labels
            for model in (original, quantised)
        )
    comparison = (
        f"validation accuracy {percent(before.mean())} in fp32, {percent(after.mean())} in int8"
    )
    if is_clearly_worse(before, after):
        raise InputError(f"int8 was not written: {comparison}")
    log.info("On %d frames: %s.", len(cases), comparison)
    # The run's other scores are not this file's.
    write_model(
        graph, replace(card, precision="int8", scores={"val/accuracy": float(after.mean())}), path
    )


def is_clearly_worse(before: np.ndarray, after: np.ndarray) -> bool:
    """By more than a point, and by more than noise in McNemar's exact test."""
    lost, gained = int((before & ~after).sum()), int((after & ~before).sum())
    if lost - gained <= 0.01 * len(before):
        return False
    return bool(binomtest(lost, lost + gained, alternative="greater").pvalue < 0.05)
