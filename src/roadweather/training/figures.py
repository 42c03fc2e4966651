"""The pictures of a run folder."""

from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from roadweather.core import plots
from roadweather.core.blocks import FOGGY
from roadweather.core.card import Card
from roadweather.core.drawing import annotate, jpeg_bytes, montage
from roadweather.core.files import write_bytes
from roadweather.core.images import Frame
from roadweather.core.run_folder import RunFolder
from roadweather.core.scores import score
from roadweather.data.base import PhotoData
from roadweather.nets.classifier import BlockClassifier
from roadweather.training.scoring import Scored

_COLUMNS, _SIDE = 6, 160


def save_figures(
    folder: RunFolder, classifier: BlockClassifier, data: PhotoData[Any], sets: dict[str, Scored]
) -> None:
    card, shown = classifier.card, sets.get("test", sets["val"])
    verdicts = shown.verdicts(card)
    confusion = score(shown.labels, verdicts, card.classes)["confusion"]
    write_bytes(folder.figures / "confusion.png", plots.confusion(confusion, card.classes))
    if history := folder.history():
        write_bytes(folder.figures / "curves.png", plots.curves({"validation": history}))

    rng = np.random.default_rng(0)
    batch = data.training_batch(([0], rng.permutation(len(data.train))[: 2 * _COLUMNS]))
    right = verdicts.argmax(1) == shown.labels
    surest_first = np.argsort(-verdicts.max(1))
    sheets = {
        "samples": [Image.fromarray(crop) for crop in batch.crop[: 2 * _COLUMNS]],
        "right": _verdicts(shown, rng.permutation(np.flatnonzero(right)), card, data),
        "wrong": _verdicts(shown, surest_first[~right[surest_first]], card, data),
        "features": _feature_maps(classifier, batch.crop[0]),
    }
    if card.grid > 1:
        partial = sets.get("test_partial", shown)
        sheets["blocks"] = _verdicts(partial, np.flatnonzero(partial.labels == FOGGY), card, data)
    for name, tiles in sheets.items():
        if tiles:
            side = _SIDE // 2 if name == "features" else _SIDE
            sheet = montage(tiles, _COLUMNS * _SIDE // side, side)
            write_bytes(folder.figures / f"{name}.jpg", jpeg_bytes(sheet))


def _verdicts(
    scored: Scored, order: np.ndarray, card: Card, data: PhotoData[Any]
) -> list[Image.Image]:
    blocks, verdicts, tiles = scored.blocks(card), scored.verdicts(card), []
    for at in order[:_COLUMNS]:
        truth, guess = card.classes[scored.cases[at].label], card.classes[verdicts[at].argmax()]
        caption = guess if guess == truth else f"{truth}, called {guess}"
        frame = Image.fromarray(data.render(scored.cases[at])[0]).resize((_SIDE, _SIDE))
        tiles.append(annotate(frame, caption, blocks[at, :, FOGGY].tolist()))
    return tiles


@torch.inference_mode()
def _feature_maps(classifier: BlockClassifier, crop: Frame) -> list[Image.Image]:
    """A row for each stage: the input, then the channels that vary most."""
    tiles = []

    def draw(_: object, __: object, output: torch.Tensor) -> None:
        if output.ndim != 4 or output.shape[1] < 2 * _COLUMNS:
            return
        maps = output[0].float().cpu().numpy()
        tiles.append(Image.fromarray(crop))
        for channel in maps[np.argsort(-maps.std(axis=(1, 2)))[: 2 * _COLUMNS - 1]]:
            levels = (255 * (channel - channel.min()) / (np.ptp(channel) or 1)).astype(np.uint8)
            tile = Image.fromarray(levels).resize((_SIDE // 2,) * 2, Image.Resampling.NEAREST)
            tiles.append(ImageOps.colorize(tile, "#1b1035", "#fde725", "#21918c"))

    hooks = [stage.register_forward_hook(draw) for stage in classifier.network.stages()]
    classifier.crop_logits(torch.from_numpy(crop[None]).to(classifier.scale.device))
    for hook in hooks:
        hook.remove()
    return tiles
