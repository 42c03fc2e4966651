"""Training speed over a whole epoch, validation and checkpoints included."""

import shutil
from pathlib import Path

from benchmarks import inputs
from benchmarks.harness import ROADWEATHER, WORK, Rows, call, compared, run
from roadweather.runs.folder import RunFolder

_HEADER = ["Images/s", "roadweather", "peer", "ratio", "must / aim"]


def train(*words: str) -> tuple[list[RunFolder], float, float]:
    """The run folders, and the whole command's seconds and peak megabytes."""
    folder = WORK / "run"
    shutil.rmtree(folder, ignore_errors=True)
    place = f"hydra.{'sweep' if '-m' in words else 'run'}.dir={folder}"
    seconds, megabytes = run(
        *ROADWEATHER, "train", "trainer.max_epochs=2", "export=null", place, *words
    )
    return [RunFolder(file.parent) for file in folder.rglob("run.json")], seconds, megabytes


def last_epoch(folder: RunFolder) -> float:
    return folder.history()[-1]["seconds"]


def training() -> Rows:
    photos = inputs.linked_set("weather", train=360, val=40, test=1)
    (folder,), _, _ = train("data=weather4", f"data.root={photos}", "trainer.max_epochs=3")
    ours = 1440 / last_epoch(folder)
    (stock,) = call("stock", "train_resnet", photos, 224, [4])
    peer = call("ultralytics_peer", "train", photos, python=inputs.peer_python())

    clear = inputs.linked_set("fog/clear", train=48, val=6, test=1)
    rows = [f"{file.relative_to(clear.parent)},{file.parts[-3]}" for file in clear.rglob("*.jpg")]
    (clear.parent / "cameras.csv").write_text("\n".join(["path,split", *rows]))
    (folder,), _, _ = train(
        "data=synthetic_fog", f"data.root={clear.parent}", "data.score_limit=48"
    )
    return [
        _HEADER,
        compared("ResNet15, paper recipe, against stock", ours, 1440 / stock, "5x / 8x"),
        compared("The same against Ultralytics", ours, 1440 / peer, "3x / 5x"),
        compared(
            "FogNet, nine blocks, against stock",
            384 / last_epoch(folder),
            384 / call("stock", "train_fognet", clear),
            "2.5x / 4x",
        ),
    ]


def sweeps() -> Rows:
    """The `cpu` profile's grids, projected from the second epoch of each depth."""
    photos: Path = inputs.linked_set("sweep", train=180, val=20, test=50)
    stock = call("stock", "train_resnet", photos, 128, [2, 3, 4, 5])
    folders, _, _ = train("-m", "sweep=depth", "recipe=one_cycle", f"data.root={photos}")
    folders.sort(key=lambda folder: folder.record()["config"]["model.blocks"])
    starts = sorted(folder.record_file.stat().st_mtime for folder in folders)
    training_seconds = sorted(
        (f.record_file.stat().st_mtime, f.metrics()["train/seconds"]) for f in folders
    )
    overhead = (starts[3] - starts[1] - training_seconds[1][1] - training_seconds[2][1]) / 2
    epochs = 12 * 3600 / 720
    ours = [last_epoch(folder) * epochs + overhead for folder in folders]
    rows = [["Seconds for 12 jobs", "roadweather", "stock", "ratio", "must"]]
    for name, arms in (("Depth sweep", [0, 1, 2, 3]), ("Dropout sweep", [2] * 4)):
        mine, theirs = (
            3 * sum(times[arm] for arm in arms) for times in (ours, [s * epochs for s in stock])
        )
        rows.append([name, f"{mine:.0f}", f"{theirs:.0f}", f"{theirs / mine:.1f}x", "5x"])
    return [*rows, ["One job's time outside training", f"{overhead:.1f}", "", "", "under 2"]]
