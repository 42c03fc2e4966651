"""Classifiers of road weather and patchy fog.

>>> from roadweather import Predictor
>>> Predictor("weather").predict("photo.jpg").label
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from roadweather.data.block_crop import BlockCropDataModule as BlockCropDataModule
    from roadweather.data.finetuning import FineTuningDataModule as FineTuningDataModule
    from roadweather.data.folder import FolderDataModule as FolderDataModule
    from roadweather.data.own import DatasetDataModule as DatasetDataModule
    from roadweather.data.road import RoadDataModule as RoadDataModule
    from roadweather.data.scene_heads import SceneDataModule as SceneDataModule
    from roadweather.data.synthetic_fog import SyntheticFogDataModule as SyntheticFogDataModule
    from roadweather.data.weather4 import Weather4DataModule as Weather4DataModule
    from roadweather.inference.baseline import CameraBaseline as CameraBaseline
    from roadweather.inference.predictor import Predictor as Predictor
    from roadweather.schema.heads import Choice as Choice
    from roadweather.schema.heads import Quantity as Quantity
    from roadweather.schema.prediction import Prediction as Prediction
    from roadweather.training.modules import FogModule as FogModule
    from roadweather.training.modules import HeadsModule as HeadsModule
    from roadweather.training.modules import WeatherModule as WeatherModule

_HOMES = {
    "BlockCropDataModule": "data.block_crop",
    "CameraBaseline": "inference.baseline",
    "Choice": "schema.heads",
    "DatasetDataModule": "data.own",
    "FineTuningDataModule": "data.finetuning",
    "FogModule": "training.modules",
    "FolderDataModule": "data.folder",
    "HeadsModule": "training.modules",
    "Prediction": "schema.prediction",
    "Predictor": "inference.predictor",
    "Quantity": "schema.heads",
    "RoadDataModule": "data.road",
    "SceneDataModule": "data.scene_heads",
    "SyntheticFogDataModule": "data.synthetic_fog",
    "Weather4DataModule": "data.weather4",
    "WeatherModule": "training.modules",
}

# These libraries report usage by default, some of them on import.
os.environ.update(
    OPENVINO_TELEMETRY_OPTOUT="1",
    ORT_DISABLE_TELEMETRY="1",
    WANDB_ERROR_REPORTING="false",
    HF_HUB_DISABLE_TELEMETRY="1",
)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `--help` waits for neither torch nor OpenVINO.
    if name not in _HOMES:
        raise AttributeError(f"roadweather has no {name}")
    return getattr(import_module(f"roadweather.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(_HOMES)
