"""The pictures of a run folder."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from roadweather.data.base import PhotoDataModule
from roadweather.data.batches import Case
from roadweather.media import plots
from roadweather.media.drawing import annotate, jpeg_bytes, montage
from roadweather.media.images import Frame
from roadweather.nets.features import stages, trying, watching
from roadweather.nets.model import Model
from roadweather.runs.folder import RunFolder
from roadweather.schema.heads import Choice
from roadweather.schema.prediction import Answer
from roadweather.schema.scores import score
from roadweather.schema.storage import write_bytes
from roadweather.training.scoring import Scored

_COLUMNS, _SIDE, _STAGES = 6, 160, 6
type _Set = tuple[Sequence[Case], Scored]


def save_figures(
    folder: RunFolder, model: Model, data: PhotoDataModule[Any], sets: Mapping[str, _Set]
) -> None:
    heads, shown, rng = model.card.heads, sets.get("test", sets["val"]), np.random.default_rng(0)
    if history := folder.history():
        write_bytes(folder.figures / "curves.png", plots.curves({"validation": history}))
    indices = rng.permutation(len(data.partition.train))[: 2 * _COLUMNS]
    crops = data.training_batch(([0, 1], indices))[0].transpose(0, 2, 3, 1)[: 2 * _COLUMNS]
    sheets = {
        "samples": list(map(Image.fromarray, crops)),
        "features": _feature_maps(model, crops[0]),
    }
    for at, head in enumerate(heads):
        suffix, truth = f"-{at + 1}" * (at > 0), shown[1].truth(at)
        known, verdicts = ~np.isnan(truth), head.vote(shown[1].outputs(at, head))
        if not known.any():
            continue
        if not isinstance(head, Choice):
            chart = plots.agreement(truth[known], verdicts[known, 0], head.name, head.log)
            write_bytes(folder.figures / f"agreement{suffix}.png", chart)
            continue
        confusion = score(truth[known].astype(int), verdicts[known], head.classes)["confusion"]
        write_bytes(
            folder.figures / f"confusion{suffix}.png", plots.confusion(confusion, head.classes)
        )
        if at == 0:
            right, surest = verdicts.argmax(1) == truth, np.argsort(-verdicts.max(1))
            sheets["right"] = _verdicts(
                shown, rng.permutation(np.flatnonzero(right)), at, head, data
            )
            sheets["wrong"] = _verdicts(shown, surest[(known & ~right)[surest]], at, head, data)
        if head.blocks > 1 and "blocks" not in sheets:
            mixed = max(sets.values(), key=lambda each: len(_mixed_frames(each[1], at)))
            sheets["blocks"] = _verdicts(mixed, _mixed_frames(mixed[1], at), at, head, data)
    for name, tiles in sheets.items():
        (folder.figures / f"{name}.jpg").unlink(missing_ok=True)  # the run may have trained on
        if tiles:
            side = _SIDE // 2 if name == "features" else _SIDE
            sheet = montage(tiles, _COLUMNS * _SIDE // side, side)
            write_bytes(folder.figures / f"{name}.jpg", jpeg_bytes(sheet))


def _mixed_frames(scored: Scored, at: int) -> np.ndarray:
    """Those whose blocks do not all have one label."""
    return np.flatnonzero(np.ptp(scored.labels.targets[at].argmax(-1).numpy(), axis=1))


def _verdicts(
    shown: _Set, order: np.ndarray, at: int, head: Choice, data: PhotoDataModule[Any]
) -> list[Image.Image]:
    (cases, scored), tiles = shown, []
    outputs = scored.outputs(at, head)
    for row in order[:_COLUMNS]:
        truth, answer = head.classes[int(scored.truth(at)[row])], Answer.of(head, outputs[row])
        caption = truth if answer.label == truth else f"{truth}, called {answer.label}"
        frame = Image.fromarray(data.render(cases[row])[0]).resize((_SIDE, _SIDE))
        tiles.append(annotate(frame, caption, answer.shares))
    return tiles


def _feature_maps(model: Model, crop: Frame) -> list[Image.Image]:
    """A row for each stage: the input, then the channels that vary most."""
    with trying(model), watching(stages(model.network)) as seen:
        model.crop_logits(torch.tensor(crop[None], device=model.device))
    # The last layer of each size stands for its stage.
    by_size = {maps.shape[2:]: maps for maps in seen.values() if maps.shape[1] >= 2 * _COLUMNS}
    tiles = []
    for output in list(by_size.values())[:_STAGES]:
        maps = output[0].float().cpu().numpy()
        tiles.append(Image.fromarray(crop))
        for channel in maps[np.argsort(-maps.std(axis=(1, 2)))[: 2 * _COLUMNS - 1]]:
            levels = (255 * (channel - channel.min()) / (np.ptp(channel) or 1)).astype(np.uint8)
            tile = Image.fromarray(levels).resize((_SIDE // 2,) * 2, Image.Resampling.NEAREST)
            tiles.append(ImageOps.colorize(tile, "#1b1035", "#fde725", "#21918c"))
    return tiles
