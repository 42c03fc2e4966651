"""What a frozen SigLIP tower makes of frames that recur, kept on disk and shared between runs."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import torch
from torch import Tensor

from roadweather.nets.features import trying
from roadweather.nets.model import Model
from roadweather.nets.siglip import SiglipNet
from roadweather.schema.storage import cache_folder, replacing


def store_features(model: Model) -> None:
    """From now on, each frame passes the tower once. Other networks are left as they are."""
    if isinstance(model.network, SiglipNet):
        model.shortcut = _Store(model, model.network)


@contextmanager
def storing_features(model: Model) -> Iterator[None]:
    store_features(model)
    try:
        yield
    finally:
        model.shortcut = None


class _Store:
    def __init__(self, model: Model, network: SiglipNet) -> None:
        self.model, self.network = model, network
        key = hashlib.sha256(f"{model.card.input_size} {model.card.grid}".encode())
        for weights in network.backbone.parameters():
            key.update(weights.half().cpu().contiguous().numpy())  # as an export rounds them
        self.folder = cache_folder("features") / key.hexdigest()[:16]

    def __call__(self, frames: Tensor) -> Tensor:
        pixels = frames.cpu().contiguous().numpy()
        files = [self.folder / f"{hashlib.sha256(each).hexdigest()[:32]}.npz" for each in pixels]
        found = {at: rows for at, file in enumerate(files) if (rows := _read(file)) is not None}
        if missing := [at for at in range(len(files)) if at not in found]:
            for at, rows in zip(missing, self._compute(frames[missing]), strict=True):
                found[at] = rows
                with replacing(files[at]) as partial:
                    np.savez(partial, rows=rows)
        rows = np.concatenate([found[at] for at in range(len(files))])
        return self.network.classify_features(torch.from_numpy(rows).to(frames.device).float())

    def _compute(self, frames: Tensor) -> np.ndarray:
        """(n, blocks, width)."""
        seen: list[Tensor] = []
        layer, self.model.shortcut = self.network.standardise, None
        try:
            with trying(self.model), layer.register_forward_pre_hook(lambda _, x: seen.extend(x)):
                self.model.frame_logits(frames)
        finally:
            self.model.shortcut = self
        return seen[0].unflatten(0, (len(frames), -1)).half().cpu().numpy()


def _read(file: Path) -> np.ndarray | None:
    """None for a file that is missing or fails its checksum."""
    with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(file) as archive:
        return archive["rows"]
    return None
