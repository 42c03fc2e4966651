"""The few lines that end a run."""

from roadweather.runs.folder import RunFolder
from roadweather.schema.text import aligned, duration, percent, printable, three_digits

_GROUPS = 10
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
        lines.append(aligned(rows))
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
    if "before/accuracy" in metrics:
        before, after = (percent(metrics.get(f"{name}/accuracy")) for name in ("before", "test"))
        lines.append(f"Held-out accuracy: {before} before fine-tuning, {after} after")
    if rate := metrics["train/images_per_second"]:
        lines.append(f"Trained for {duration(metrics['train/seconds'])} at {rate:.0f} images/s")
    lines[0] = printable(lines[0])
    return "\n".join([*lines, f"Run folder: {printable(folder.path)}"])


def formatted(score: str, value: float | None) -> str:
    """Shares as percentages, and other scores as numbers."""
    return (three_digits if score.endswith(("mean_error", "spearman")) else percent)(value)
