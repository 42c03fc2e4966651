"""`roadweather audit`: what is wrong with a data set. It only reads."""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from roadweather.media.duplicates import COPY, clusters, equal_pairs, similar_pairs
from roadweather.media.fingerprints import SIGNATURE_LENGTH, digest, signature
from roadweather.media.images import Frame, load_frame
from roadweather.media.label_table import Wanted
from roadweather.media.parallel import ordered_map
from roadweather.media.samples import Sample, read_samples
from roadweather.runs.model_files import onnx_file
from roadweather.schema.errors import InputError

_FEATURES = 384
_RANKED_SHARE = 0.1


def audit_data(
    source: Path, model: str | None, group_level: int | None = None, column: str | None = None
) -> dict[str, Any]:
    """With a `model`, its features also rank the labels."""
    samples = read_samples(
        source, group_level, Wanted([column] if column else (), required=bool(column))
    )
    counts = Counter(str(sample.label) for sample in samples if sample.label)
    describe, size = _describer(model) if model and len(counts) > 1 else (None, 64)
    signatures = np.zeros((len(samples), SIGNATURE_LENGTH), np.float32)
    features = np.zeros((len(samples), _FEATURES * bool(describe)), np.float16)
    digests: list[str | None] = [None] * len(samples)

    def read(at: int) -> dict[str, str] | None:
        try:
            frame = load_frame(samples[at].path, size)
        except InputError as error:
            return {"path": str(samples[at].path), "error": str(error)}
        signatures[at], digests[at] = signature(frame), digest(samples[at].path)
        if describe:
            features[at] = describe(frame)
        return None

    progress = tqdm(
        ordered_map(read, range(len(samples))), "Reading", len(samples), leave=False, disable=None
    )
    unreadable = [problem for problem in progress if problem]

    exact = equal_pairs(digests)
    cluster = clusters(len(samples), exact, similar_pairs(signatures, COPY))
    copies = _groups(cluster)

    def listed(groups: list[list[int]]) -> list[list[dict[str, Any]]]:
        return [[_entry(samples[at]) for at in group] for group in groups]

    def mixed(key: str) -> list[list[int]]:
        return [g for g in copies if len({getattr(samples[at], key) for at in g} - {None}) > 1]

    usable = [at for at, sample in enumerate(samples) if sample.label and digests[at]]
    return {
        "data": str(source),
        "n": len(samples),
        "classes": dict(sorted(counts.items())),
        "splits": dict(Counter(sample.split for sample in samples if sample.split)),
        "unlabelled": len(samples) - counts.total(),
        "imbalance": max(counts.values()) / min(counts.values()) if counts else None,
        "unreadable": unreadable,
        "exact_duplicates": listed(_groups(clusters(len(samples), exact))),
        "near_duplicates": listed([g for g in copies if len({digests[at] for at in g}) > 1]),
        "leaks": listed(mixed("split")),
        "label_conflicts": listed(mixed("label")),
        "suspect_labels": _suspects(
            [samples[at] for at in usable], features[usable], cluster[usable]
        )
        if describe and usable
        else [],
    }


def _describer(model: str) -> tuple[Callable[[Frame], np.ndarray], int]:
    """A function from a frame to a short feature vector, and the frame size it takes."""
    from roadweather.inference.runtime import Runtime

    runtime = Runtime(onnx_file(model), features=True)
    size = runtime.card.frame_size
    width = runtime(np.zeros((size, size, 3), np.uint8))[0].shape[1]
    # A random projection keeps distances and bounds the memory for each photo.
    projection = (
        np.random.default_rng(0).standard_normal((width, _FEATURES), np.float32) / width**0.5
    )
    return lambda frame: np.einsum(
        "i,ij", runtime(frame)[0].mean(axis=0, dtype=np.float32), projection
    ), size


def _groups(cluster: np.ndarray) -> list[list[int]]:
    members = defaultdict(list)
    for at in np.flatnonzero(np.bincount(cluster)[cluster] > 1).tolist():
        members[cluster[at]].append(at)
    return list(members.values())


def _entry(sample: Sample) -> dict[str, Any]:
    return {"path": str(sample.path), "label": sample.label, "split": sample.split}


def _suspects(
    samples: list[Sample], features: np.ndarray, cluster: np.ndarray
) -> list[dict[str, Any]]:
    """The tenth of the photos whose labels are least likely, the worst first."""
    from roadweather.data.probe import out_of_fold

    classes, labels = np.unique([str(sample.label) for sample in samples], return_inverse=True)
    probabilities = out_of_fold(features, labels, cluster)
    belief = probabilities[np.arange(len(labels)), labels]
    return [
        _entry(samples[at])
        | {
            "suggestion": str(classes[probabilities[at].argmax()]),
            "label_probability": round(float(belief[at]), 4),
        }
        for at in np.argsort(belief)[: int(np.ceil(_RANKED_SHARE * len(samples)))]
    ]
