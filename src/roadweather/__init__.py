"""Classifiers of road weather and patchy fog.

>>> from roadweather import Predictor
>>> Predictor("weather").predict("photo.jpg").label
"""

import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadweather.inference.prediction import Prediction
    from roadweather.inference.predictor import Predictor

__all__ = ["Prediction", "Predictor"]

# These libraries report usage by default, some of them on import.
os.environ.update(
    OPENVINO_TELEMETRY_OPTOUT="1",
    ORT_DISABLE_TELEMETRY="1",
    WANDB_ERROR_REPORTING="false",
    HF_HUB_DISABLE_TELEMETRY="1",
)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` does not wait for OpenVINO.
    if name not in __all__:
        raise AttributeError(name)
    from roadweather.inference import predictor

    return getattr(predictor, name)
