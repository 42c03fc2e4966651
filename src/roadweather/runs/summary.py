"""The few lines that end a run."""

from collections.abc import Iterator

import numpy as np

from roadweather.runs.folder import RunFolder, read_rows
from roadweather.runs.origin import recall
from roadweather.schema.intervals import share_interval
from roadweather.schema.text import aligned, duration, percent, printable, three_digits

_GROUPS = 10
_WIDE = 0.1  # of a 95% interval
_COLUMNS = {
    "choice": ("accuracy", "precision", "recall"),
    "quantity": ("mean_error", "spearman", "in_interval"),
}


def summary(folder: RunFolder) -> str:
    metrics, record = folder.metrics(), folder.record()
    lines = ["Data: {name}, hash {hash}".format(**record["dataset"])]
    sets = list(dict.fromkeys(key.partition("/")[0] for key in metrics if key.endswith("/n")))
    for head, kind in record["heads"].items():
        title = head if len(record["heads"]) > 1 else ""
        rows = [[title, "frames", *(key.replace("_", " ") for key in _COLUMNS[kind])]]
        for name in sets:
            if f"{(prefix := '/'.join(filter(None, [name, title])))}/n" in metrics:
                scores = (formatted(key, metrics[f"{prefix}/{key}"]) for key in _COLUMNS[kind])
                rows.append([name, metrics[f"{prefix}/n"], *scores])
        lines += [aligned(rows)] * (len(rows) > 1)
    groups = sorted(
        (value, key.removeprefix("test/group/"))
        for key, value in metrics.items()
        if key.startswith("test/group/")
    )
    if groups:
        title = (
            f"worst {_GROUPS} of {len(groups)} test groups" if groups[_GROUPS:] else "test group"
        )
        lines.append(
            aligned(
                [[title, "accuracy"], *([name, percent(value)] for value, name in groups[:_GROUPS])]
            )
        )
    if record["config"].get("init"):
        lines += map(printable, [*recall(folder).notes, *_evidence(folder)])
    if rate := metrics["train/images_per_second"]:
        lines.append(f"Trained for {duration(metrics['train/seconds'])} at {rate:.0f} images/s")
    lines[0] = printable(lines[0])
    return "\n".join([*lines, f"Run folder: {printable(folder.path)}"])


def _evidence(folder: RunFolder) -> Iterator[str]:
    """What the held-out photos say of a run that started from a trained model, and how surely."""
    metrics, heads = folder.metrics(), folder.record()["heads"]
    rows = read_rows(folder.predictions("test"))
    if not rows:
        yield "No unseen photo was held out, so nothing shows how well the model does."
        return
    for at, (head, kind) in enumerate(heads.items()):
        score, prefix = _COLUMNS[kind][0], f"{head}/" * (at > 0)
        if not (known := [row for row in rows if row.get(f"{prefix}label")]):
            continue
        before, after = (metrics.get(f"{name}/{prefix}{score}") for name in ("before", "test"))
        title = f"Held-out {score.replace('_', ' ')}" + f" of {head}" * (len(heads) > 1)
        scores = formatted(score, after)
        if before is not None:
            scores = f"{formatted(score, before)} before fine-tuning, {scores} after"
        yield f"{title}: {scores}. {_how_sure(known, prefix, kind)}"
    yield "These scores say nothing of other cameras or conditions."


def _how_sure(rows: list[dict[str, str]], prefix: str, kind: str) -> str:
    """A camera's frames are right or wrong together, so each camera counts as one."""
    cameras = {row.get("group") for row in rows} - {None, ""}
    sample = _counted(len(rows), "photo") + f" of {_counted(len(cameras), 'camera')}" * bool(
        cameras
    )
    if kind != "choice":
        return f"That rests on {sample}."
    hits = np.array([row[f"{prefix}label"] == row[f"{prefix}prediction"] for row in rows], float)
    units = np.unique_inverse([row.get("group") or row["path"] for row in rows]).inverse_indices
    low, high = share_interval(hits, units)
    verdict = "That proves little: with" if high - low > _WIDE else "With"
    return f"{verdict} {sample}, the true accuracy may be from {low:.0%} to {high:.0%}."


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def formatted(score: str, value: float | None) -> str:
    """Shares as percentages, and other scores as numbers."""
    return (three_digits if score.endswith(("mean_error", "spearman")) else percent)(value)
