"""Predictions for the files, folders and globs that a user names."""

import glob
import itertools
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from roadweather.inference.predictor import Predictor
from roadweather.media.drawing import annotate, jpeg_bytes
from roadweather.media.finding import IMAGE_SUFFIXES, find_images, is_litter
from roadweather.media.images import load_image
from roadweather.media.parallel import ordered_map
from roadweather.schema.prediction import Prediction

_VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".webm", ".ts")


def predict_paths(
    predictor: Predictor, patterns: Iterable[str], save: Path | None
) -> Iterator[Prediction]:
    """A row for each photo in input order, and an error row for a pattern that names none."""
    items: Iterable[str | Prediction] = (
        item for pattern in patterns for item in _expand(pattern, predictor)
    )
    if save:
        items = list(items)  # before the first copy lands, maybe in a folder that is being read
        save.mkdir(parents=True, exist_ok=True)

    def predict(item: str | Prediction) -> Prediction:
        if isinstance(item, Prediction):
            return item
        result = predictor.predict(item)
        if result.status == "error" and item.lower().endswith(_VIDEO_SUFFIXES):
            return predictor.refusal(item, "error", "this is a video: use `roadweather watch`")
        if save and result.status != "error":
            _write_new(
                save,
                Path(item).stem,
                jpeg_bytes(annotate(load_image(item), result.caption, result.shares)),
            )
        return result

    return ordered_map(predict, items)


def _expand(pattern: str, predictor: Predictor) -> Iterator[str | Prediction]:
    path, found = Path(pattern), False
    if path.exists() or not glob.has_magic(pattern):
        if not path.is_dir():
            yield pattern
            return
        matches = [path]
    else:
        matches = sorted(map(Path, glob.glob(pattern, recursive=True)))  # noqa: PTH207 (absolute patterns)
    folders: set[Path] = set()
    for match in matches:
        if not folders.isdisjoint(match.parents):  # `**` also names what is inside a matched folder
            continue
        if match.is_dir():
            folders.add(match)
            photos: Iterable[Path] = find_images(match)
        else:
            photos = [match] * (
                match.suffix.lower() in IMAGE_SUFFIXES and not is_litter(match.name)
            )
        for photo in photos:
            found = True
            yield str(photo)
    if not found:
        yield predictor.refusal(pattern, "error", "no photos there")


def _write_new(folder: Path, stem: str, content: bytes) -> None:
    """Under a name that is free, so that no input or earlier copy is ever overwritten."""

    # Doubling finds a free number quickly when many folders hold a `snapshot.jpg`.
    def name(number: int) -> Path:
        return folder / f"{stem}{f'-{number}' * (number > 1)}.jpg"

    free = next(2**power for power in itertools.count() if not name(2**power).exists())
    for number in itertools.count(
        bisect_left(range(free), True, free // 2 + 1, key=lambda n: not name(n).exists())
    ):
        with suppress(FileExistsError), name(number).open("xb") as file:
            file.write(content)
            return
