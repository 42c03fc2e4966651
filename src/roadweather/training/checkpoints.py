"""Writing and reading checkpoints. They hold only tensors and plain values."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import pytorch_lightning
import torch
from pytorch_lightning.plugins.io import TorchCheckpointIO
from torch import Tensor

from roadweather.schema import upgrades
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.storage import replacing


def save_weights(card: Card, weights: dict[str, Tensor], path: Path) -> None:
    version = {"pytorch-lightning_version": pytorch_lightning.__version__}  # for `ckpt_path=`
    _save({"card": card.to_dict(), "state_dict": weights, **version}, path)


def read_checkpoint(path: Path, advice: str = "") -> dict[str, Any]:
    """Nothing is downloaded, and no stored code runs."""
    if not path.is_file():
        raise InputError(f"there is no checkpoint at {path}{advice}")
    try:
        with zipfile.ZipFile(path) as archive:  # torch does not check the checksums that it wrote
            if archive.testzip():
                raise zipfile.BadZipFile
        stored = dict(torch.load(path, map_location="cpu", weights_only=True))
    except pickle.UnpicklingError:
        raise InputError(f"{path} holds more than tensors and plain values{advice}") from None
    except Exception:  # a damaged archive can raise nearly any type
        raise InputError(f"{path} is damaged, or is not a roadweather checkpoint{advice}") from None
    return upgrades.checkpoint(stored, path)


def _save(checkpoint: dict[str, Any], path: Path) -> None:
    with replacing(path) as partial, partial.open("wb") as file:
        try:
            torch.save(checkpoint, file)
        except RuntimeError as error:  # torch hides a full disk behind its own complaint
            raise error.__context__ or error from None


class AtomicCheckpointIO(TorchCheckpointIO):
    def save_checkpoint(
        self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None
    ) -> None:
        _save(checkpoint, Path(path))
