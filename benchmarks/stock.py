"""The baseline: the same networks and recipes, written as a first Lightning project would be."""

import time
from pathlib import Path

import pytorch_lightning as pl
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

from benchmarks.harness import rate_of, serve_one_call

WHOLE_FRAME = transforms.Compose([transforms.Resize((255, 255)), transforms.ToTensor()])


def conv_norm(channels_in: int, channels_out: int, kernel: int, stride: int = 1) -> list[nn.Module]:
    return [
        nn.Conv2d(channels_in, channels_out, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(channels_out),
    ]


class Bottleneck(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *conv_norm(channels, width, 1, 2), nn.ReLU(True),
            *conv_norm(width, width, 3), nn.ReLU(True),
            *conv_norm(width, 2 * width, 1),
        )  # fmt: skip
        self.shortcut = nn.Sequential(*conv_norm(channels, 2 * width, 1, 2))

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.body(features) + self.shortcut(features))


def resnet(blocks: int = 4, size: int = 224) -> nn.Module:
    layers = [*conv_norm(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    layers += [Bottleneck(max(64, 32 * 2**at), 32 * 2**at) for at in range(blocks)]
    features = 32 * 2**blocks * (-(-size // 2 ** (blocks + 2))) ** 2
    return nn.Sequential(
        *layers,
        nn.Flatten(),
        nn.Linear(features, 512),
        nn.ReLU(True),
        nn.Dropout(0.2),
        nn.Linear(512, 4),
    )


def fognet() -> nn.Module:
    layers = []
    for before, after, kernel in ((3, 96, 7), (96, 256, 5), (256, 384, 3)):
        layers += [nn.Conv2d(before, after, kernel, padding="same"), nn.ReLU(True), nn.MaxPool2d(2)]
    layers.append(nn.Flatten())
    for features in (38400, 512):
        layers += [nn.Linear(features, 512), nn.ReLU(True), nn.Dropout(0.5)]
    return nn.Sequential(*layers, nn.Linear(512, 2))


def nine_blocks(frames: Tensor) -> Tensor:
    return frames.unfold(2, 85, 85).unfold(3, 85, 85).permute(0, 2, 3, 1, 4, 5).flatten(0, 2)


class Classifier(pl.LightningModule):
    def __init__(self, network: nn.Module, optimizer: torch.optim.Optimizer, fog: bool) -> None:
        super().__init__()
        self.network, self.optimizer, self.fog = network, optimizer, fog
        self.epoch_starts: list[float] = []

    def loss(self, images: Tensor, labels: Tensor) -> Tensor:
        if self.fog:
            transmission = 0.7 * torch.rand(len(images), 1, 1, 1)
            images = torch.cat([images, images * transmission + 1 - transmission])
            images = images if self.training else nine_blocks(images)
            labels = torch.arange(2).repeat_interleave(len(images) // 2)
        return functional.cross_entropy(self.network(images), labels)

    def on_train_epoch_start(self) -> None:
        self.epoch_starts.append(time.perf_counter())

    def training_step(self, batch: list[Tensor]) -> Tensor:
        return self.loss(*batch)

    def validation_step(self, batch: list[Tensor]) -> None:
        self.log("val_loss", self.loss(*batch))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return self.optimizer


def _epoch_seconds(
    module: Classifier,
    folder: str,
    train: object,
    val: object,
    batches: tuple[int, int],
    device: str = "cpu",
) -> float:
    """Of the second epoch, validation and checkpoint included."""
    loaders = [
        DataLoader(
            datasets.ImageFolder(f"{folder}/{split}", transform),
            batch,
            shuffle=split == "train",
            num_workers=2 if device == "cpu" else 8,
        )
        for split, transform, batch in zip(("train", "val"), (train, val), batches, strict=True)
    ]
    trainer = pl.Trainer(
        max_epochs=2,
        accelerator=device,
        devices=1,
        logger=False,
        enable_progress_bar=False,
        num_sanity_val_steps=0,
    )
    trainer.fit(module, *loaders)
    return time.perf_counter() - module.epoch_starts[-1]


def train_resnet(folder: str, size: int, depths: list[int], device: str = "cpu") -> list[float]:
    augment = [
        transforms.RandomCrop(224),
        transforms.Resize(size),
        transforms.RandomAffine(
            15, (0.1, 0.1), (0.9, 1.1), 10, transforms.InterpolationMode.BILINEAR
        ),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
    ]
    whole = transforms.Compose([transforms.Resize((size, size)), transforms.ToTensor()])
    seconds = []
    for network in (resnet(blocks, size) for blocks in depths):
        optimizer = (
            torch.optim.SGD(network.parameters(), 1e-3, 0.9, weight_decay=2e-4)
            if size == 224
            else torch.optim.AdamW(network.parameters())
        )
        seconds.append(
            _epoch_seconds(
                Classifier(network, optimizer, False),
                folder,
                transforms.Compose(augment),
                whole,
                (40, 40),
                device,
            )
        )
    return seconds


def train_fognet(folder: str) -> float:
    network = fognet()
    module = Classifier(network, torch.optim.Adam(network.parameters(), 1e-4), True)
    block = transforms.Compose([transforms.RandomCrop(85), transforms.ToTensor()])
    return _epoch_seconds(module, folder, block, WHOLE_FRAME, (32, 4))


@torch.inference_mode()
def predict(folder: str, fog: bool = False) -> float:
    """Files a second: Pillow, eager PyTorch, and batches of 16 images or one frame's blocks."""
    network, step = (fognet().eval(), 1) if fog else (resnet().eval(), 16)
    load = (
        WHOLE_FRAME
        if fog
        else transforms.Compose([transforms.Resize((224, 224)), transforms.ToTensor()])
    )

    def classify(files: list[Path]) -> None:
        for start in range(0, len(files), step):
            batch = torch.stack(
                [load(Image.open(file).convert("RGB")) for file in files[start : start + step]]
            )
            network(nine_blocks(batch) if fog else batch).argmax(1)

    return rate_of(classify, folder)


if __name__ == "__main__":
    serve_one_call(globals())
