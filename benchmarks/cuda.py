"""The CUDA path: speed against stock, and checks that its answers are the CPU's."""

import numpy as np
import torch

from benchmarks import inputs
from benchmarks.harness import ROADWEATHER, Rows, call, run
from benchmarks.training import last_epoch, train
from roadweather import HeadsModule
from roadweather.media.images import load_frame
from roadweather.runs.folder import RunFolder
from roadweather.training.checkpoints import read_checkpoint
from roadweather.training.machine import full_precision


def cuda() -> Rows:
    if not torch.cuda.is_available():
        raise SystemExit("The part `cuda` needs a GPU.")
    photos = inputs.linked_set("gpu", train=900, val=100, test=1)
    words = ["data=weather4", f"data.root={photos}", "logger=none", "trainer.deterministic=true"]
    rows = [[torch.cuda.get_device_name(), "Measured"]]

    (folder,), _, _ = train(*words[:-1], "trainer.max_epochs=3")
    (stock,) = call("stock", "train_resnet", photos, 224, [4], "cuda")
    ours, stock = 3600 / last_epoch(folder), 3600 / stock
    rows.append(["ResNet15, images/s", f"{ours:,.0f}; stock {stock:,.0f}; {ours / stock:.1f}x"])
    rows.append(["ResNet15, largest gap to the CPU's probabilities", _gap_to_cpu(folder)])

    words.append("trainer.precision=16-mixed")  # its loss scaler has a state to restore
    (folder,), _, _ = train(*words, "trainer.max_epochs=3")
    unbroken = read_checkpoint(folder.last)["state_dict"]
    (folder,), _, _ = train(*words)
    run(*ROADWEATHER, "train", f"resume={folder.path}", "trainer.max_epochs=3")
    resumed = read_checkpoint(folder.last)["state_dict"]
    gap = max(float((resumed[key] - weights).abs().max()) for key, weights in unbroken.items())
    rows.append(["Resumed in fp16, largest gap to an unbroken run's weights", f"{gap:.1g}"])

    (folder,), _, _ = train("experiment=fog_demo", "logger=none")
    return [*rows, ["FogNet, largest gap to the CPU's probabilities", _gap_to_cpu(folder)]]


@torch.inference_mode()
def _gap_to_cpu(folder: RunFolder) -> str:
    model = HeadsModule.load_from_checkpoint(folder.best).model.eval()
    side = model.card.frame_size
    files = sorted((inputs.DATA / "weather4/test").rglob("*.jpg"))[::64]
    frames = torch.tensor(np.stack([load_frame(file, side) for file in files]))
    (on_cpu,) = model(frames)
    with full_precision(torch.device("cuda")):
        (on_gpu,) = model.cuda()(frames.cuda())
    return f"{float((on_gpu.cpu() - on_cpu).abs().max()):.1g}"
