"""Whole commands, start-up included, on small and large inputs."""

import shutil
import sys
from pathlib import Path

from benchmarks import inputs
from benchmarks.harness import ROADWEATHER, WORK, Rows, run


def _row(
    name: str, target: str, *command: object, repeats: int = 1, codes: tuple[int, ...] = (0,)
) -> list[str]:
    seconds, megabytes = sorted(run(*command, codes=codes) for _ in range(repeats))[repeats // 2]
    return [
        name,
        f"{seconds:.2f}" if seconds < 10 else f"{seconds:.0f}",
        f"{megabytes:.0f}",
        target,
    ]


def commands() -> Rows:
    photo, weather4 = inputs.large_photos() / "0.jpg", inputs.DATA / "weather4"
    api = f"from roadweather import Predictor; Predictor().predict({str(photo)!r})"
    resnet = inputs.int8_model("resnet15")
    large = [*ROADWEATHER, "predict", photo, "--model", "road-large"]
    run(*large)  # the first use joins the backbone
    shutil.rmtree(WORK / "run", ignore_errors=True)
    finetune = [
        "data=folder",
        f"data.root={inputs.linked_set('five-hundred', train=125)}",
        "recipe=finetune",
        "hydra.run.dir=run",
    ]
    return [
        ["Whole process", "seconds", "peak MB", "target"],
        _row("`predict --help`", "0.3 s", *ROADWEATHER, "predict", "--help", repeats=5),
        _row(
            "`train` with a mistyped key",
            "2 s",
            *ROADWEATHER,
            "train",
            "model.dropuot=0",
            repeats=3,
            codes=(1,),
        ),
        _row("`predict`, one 1080p photo", "1 s", *ROADWEATHER, "predict", photo, repeats=5),
        _row(
            "The same with int8 ResNet15",
            "1 s",
            *ROADWEATHER,
            "predict",
            photo,
            "--model",
            resnet,
            repeats=5,
        ),
        _row("The same with `road-large`", "", *large, repeats=3),
        _row("`road` through the Python API", "", sys.executable, "-c", api, repeats=3),
        _row("`predict`, 4,983 photos", "400 MB", *ROADWEATHER, "predict", weather4),
        _row("`eval`, 983 photos", "", *ROADWEATHER, "eval", "weather", weather4),
        _row(
            "`audit --no-labels`, 4,983 photos",
            "15 s",
            *ROADWEATHER,
            "audit",
            weather4,
            "--no-labels",
        ),
        _row("`audit`, 4,983 photos", "", *ROADWEATHER, "audit", weather4),
        _row(
            "`train`, ResNet15 on `weather4`, two epochs",
            "2,500 MB",
            *ROADWEATHER,
            "train",
            "trainer.max_epochs=2",
        ),
        _row("`export`, ResNet15", "", *ROADWEATHER, "export", resnet.parent),
        _row("`train recipe=finetune`, 500 photos", "120 s", *ROADWEATHER, "train", *finetune),
        _row("`report`, 200 runs", "10 s", *ROADWEATHER, "report", _many_runs(resnet.parent)),
    ]


def _many_runs(template: Path) -> Path:
    """Forty arms of five seeds, each with a thousand predictions."""
    folder = WORK / "many-runs"
    for number in range(200 * (not folder.exists())):
        copy = shutil.copytree(
            template, folder / str(number), ignore=shutil.ignore_patterns("*.ckpt", "*.onnx")
        )
        record = (copy / "run.json").read_text().replace('"seed": 0', f'"seed": {number % 5}')
        (copy / "run.json").write_text(
            record.replace('"model.dropout": 0.2', f'"model.dropout": {number // 5 / 50}')
        )
        header, row = (copy / "predictions.csv").read_text().splitlines()[:2]
        (copy / "predictions.csv").write_text(
            "\n".join([header, *(f"{n}{row}" for n in range(1000))])
        )
    return folder


def _distinct_photos(count: int) -> Path:
    """Class folders of small random crops of the stand-in's photos."""
    import numpy as np
    from PIL import Image

    from roadweather.data.augment import augment

    folder, rng = WORK / f"photos-{count}", np.random.default_rng(0)
    if not folder.exists():
        files = sorted((inputs.DATA / "weather4").rglob("*.jpg"))
        for number, file in enumerate(files):
            frame = np.asarray(Image.open(file))
            (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
            for name in range(number, count, len(files)):
                Image.fromarray(augment(frame, 64, (0.4, 0.7), rng).pixels).save(
                    folder / file.parent.name / f"{name}.jpg"
                )
    return folder


def scale() -> Rows:
    """With a small model, which leaves the work around the network in plain view."""
    columns = []
    for count in (5_000, 50_000):
        photos, model = _distinct_photos(count), WORK / "small-run"
        shutil.rmtree(model, ignore_errors=True)
        shutil.rmtree(WORK / "cache" / "frames", ignore_errors=True)
        train = [
            "data=folder",
            f"data.root={photos}",
            "data.frame_size=32",
            "data.image_size=32",
            "model=resnet9",
            "model.head=avg",
            "data.batch_size=200",
        ]
        columns.append(
            {
                "`train`, cache and one epoch": run(
                    *ROADWEATHER, "train", *train, "trainer.max_epochs=1", f"hydra.run.dir={model}"
                ),
                "`audit`": run(*ROADWEATHER, "audit", photos, "--model", model),
                "`eval`": run(*ROADWEATHER, "eval", model, photos),
                "`predict`": run(*ROADWEATHER, "predict", photos, "--model", model),
            }
        )
    rows = [["Command", "5,000 photos", "50,000 photos", "time ratio, at most 12"]]
    for name in columns[0]:
        small, large = (column[name] for column in columns)
        rows.append(
            [
                name,
                *("{:.1f} s, {:.0f} MB".format(*cost) for cost in (small, large)),
                f"{large[0] / small[0]:.1f}",
            ]
        )
    return rows
