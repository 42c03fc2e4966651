"""From file to class."""

from benchmarks import inputs
from benchmarks.harness import Rows, call, compared, rate_of, serve_one_call


def predict(folder: str, model: str) -> float:
    from roadweather import Predictor

    predictor = Predictor(model)
    return rate_of(lambda files: list(predictor.predict_many(files)), folder)


def inference() -> Rows:
    python, resnet = inputs.peer_python(), inputs.int8_model("resnet15")
    exports = call(
        "ultralytics_peer",
        "export",
        inputs.linked_set("tiny", train=20, val=4, test=1),
        python=python,
    )
    rows = [["Files/s", "roadweather", "peer", "ratio", "must / aim"]]
    for size, folder, must, aim in (
        ("256 px", inputs.small_photos(), 2, 3),
        ("1080p", inputs.large_photos(), 4, 6),
    ):
        ours = call("inference", "predict", folder, resnet)
        peer = call("ultralytics_peer", "predict", folder, exports, python=python)
        road = call("inference", "predict", folder, "road")
        rows += [
            compared(
                f"int8 ResNet15, {size}, against stock",
                ours,
                call("stock", "predict", folder),
                "7x / 12x",
            ),
            compared("The same against Ultralytics", ours, peer, f"{must}x / {aim}x"),
            compared(f"`road`, {size}, against Ultralytics", road, peer, f"{must}x"),
        ]
    fognet = call("inference", "predict", inputs.small_photos(), inputs.int8_model("fognet"))
    large = call("inference", "predict", inputs.small_photos(), "road-large")
    return [
        *rows,
        ["`road-large`, 256 px", f"{large:.1f}", "", "", "15 files/s"],
        compared(
            "int8 FogNet, nine blocks, against stock",
            fognet,
            call("stock", "predict", inputs.small_photos(), True),
            "15x / 25x",
        ),
    ]


if __name__ == "__main__":
    serve_one_call(globals())
