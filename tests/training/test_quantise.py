from pathlib import Path

import numpy as np
import pytest

from roadweather import Predictor
from roadweather.inference import runtime
from roadweather.runs.folder import RunFolder

pytest.importorskip("onnxruntime", reason="it has no build for this Python")
from roadweather.training.quantise import is_clearly_worse


@pytest.mark.parametrize("run", ["weather_run", "fog_run", "heads_run"])
def test_int8_export(cli, run, request, scene):
    run = request.getfixturevalue(run)
    assert "in int8" in cli("export", run, "--int8", "-o", "small.onnx").err
    assert Path("small.onnx").stat().st_size < RunFolder(run).model.stat().st_size / 3
    for weather in ("foggy", "sunny"):
        assert (
            Predictor("small.onnx").predict(scene(weather)).label
            == Predictor(run).predict(scene(weather)).label
        )


def test_int8_is_refused_when_clearly_worse(cli, weather_run, monkeypatch):
    right = np.ones(400, bool)
    assert not is_clearly_worse(right, np.arange(400) >= 4)  # one point
    assert not is_clearly_worse(right[:40], np.arange(40) >= 2)  # five points, but noise
    assert is_clearly_worse(right, np.arange(400) >= 8)

    judge = runtime.verdicts

    def wrong_in_int8(model, frames):
        return [np.roll(each, "int8" in model.name, axis=1) for each in judge(model, frames)]

    monkeypatch.setattr(runtime, "verdicts", wrong_in_int8)
    assert (
        "int8 was not written"
        in cli("export", weather_run, "--int8", "-o", "small.onnx", code=1).err
    )
    assert not Path("small.onnx").exists()
