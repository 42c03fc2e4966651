"""The few lines that end a run."""

from roadweather.core.run_folder import RunFolder
from roadweather.core.text import aligned, duration, percent, printable


def summary(folder: RunFolder) -> str:
    metrics, dataset = folder.metrics(), folder.record()["dataset"]
    rows = [["", "frames", "accuracy", "precision", "recall"]]
    for name in (
        key.removesuffix("/n") for key in metrics if key.endswith("/n") and key.count("/") == 1
    ):
        scores = (percent(metrics[f"{name}/{key}"]) for key in rows[0][2:])
        rows.append([name, metrics[f"{name}/n"], *scores])
    lines = [f"Data: {printable(dataset['name'])}, hash {dataset['hash']}", aligned(rows)]
    groups = [
        [key.removeprefix("test/group/"), percent(value)]
        for key, value in metrics.items()
        if key.startswith("test/group/")
    ]
    if groups:
        lines.append(aligned([["test group", "accuracy"], *groups]))
    if "before/accuracy" in metrics:
        before, after = (percent(metrics.get(f"{name}/accuracy")) for name in ("before", "test"))
        lines.append(f"Held-out accuracy: {before} before fine-tuning, {after} after")
    if rate := metrics["train/images_per_second"]:
        lines.append(f"Trained for {duration(metrics['train/seconds'])} at {rate:.0f} images/s")
    return "\n".join([*lines, f"Run folder: {printable(folder.path)}"])
