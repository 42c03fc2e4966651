"""Ultralytics `yolo26n-cls`. Runs in its own environment, with random weights and no download."""

import time
from pathlib import Path

from ultralytics import YOLO

from benchmarks.harness import rate_of, serve_one_call


def train(folder: str) -> float:
    """Seconds of the second epoch, validation and checkpoint included."""
    model, ends = YOLO("yolo26n-cls.yaml"), []
    model.add_callback("on_fit_epoch_end", lambda _: ends.append(time.perf_counter()))
    model.train(
        data=folder,
        epochs=2,
        imgsz=224,
        batch=40,
        device="cpu",
        plots=False,
        amp=False,
        pretrained=False,
        project=Path("peer-runs").resolve(),  # its default is the top of the checkout
    )
    return ends[1] - ends[0]


def export(folder: str) -> list[str]:
    """OpenVINO models in each precision, for single frames and for batches."""
    if len(exports := [str(path.resolve()) for path in Path().glob("*_openvino_model")]) == 4:
        return exports
    exports = []
    for batch in (1, 16):
        YOLO("yolo26n-cls.yaml").save(f"batch{batch}.pt")
        for options in ({}, {"int8": True, "data": folder}):
            exported = YOLO(f"batch{batch}.pt").export(
                format="openvino", imgsz=224, batch=batch, dynamic=batch > 1, **options
            )
            exports.append(str(Path(exported).resolve()))
    return exports


def predict(folder: str, exports: list[str]) -> float:
    """Files a second of whichever export is fastest."""

    def rate(exported: str) -> float:
        model, batch = YOLO(exported, task="classify"), 16 if "batch16" in exported else 1

        def classify(files: list[Path]) -> None:
            Path("files.txt").write_text("\n".join(map(str, files)))
            for result in model.predict(
                "files.txt", imgsz=224, batch=batch, stream=True, verbose=False
            ):
                _ = result.probs.top1

        return rate_of(classify, folder)

    return max(map(rate, exports))


if __name__ == "__main__":
    serve_one_call(globals())
