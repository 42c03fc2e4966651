"""The LightningModules of the two classifiers."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR
from torchmetrics.classification import (
    BinaryAccuracy,
    BinaryPrecision,
    BinaryRecall,
    MulticlassAccuracy,
)

from roadweather.core.blocks import majority, vote
from roadweather.core.errors import InputError
from roadweather.data.base import Example
from roadweather.nets.classifier import BlockClassifier
from roadweather.training.imitation import Imitation
from roadweather.training.settings import RunSettings

# Every rank scores the whole validation set, so there is nothing to gather.
_LOCAL: dict[str, Any] = {"sync_on_compute": False, "validate_args": False}


class WeatherModule(LightningModule):
    """One block a frame."""

    def __init__(
        self,
        classifier: BlockClassifier,
        optimizer: Callable[[Iterable[Tensor]], Optimizer],
        settings: RunSettings,
    ) -> None:
        super().__init__()
        self.classifier, self.make_optimizer, self.settings = classifier, optimizer, settings
        self.accuracy = MulticlassAccuracy(len(classifier.card.classes), average="micro", **_LOCAL)
        self.imitation: Imitation | None = None

    def on_train_epoch_start(self) -> None:
        # Dropout then depends on the epoch alone, and a resumed run repeats an unbroken one.
        entropy = [self.settings.seed, self.current_epoch, self.global_rank]
        torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))

    def training_step(self, batch: Example, index: int) -> Tensor:
        logits = self.classifier.crop_logits(batch.crop)
        target = batch.target.flatten(0, 1)
        losses = functional.cross_entropy(
            logits, target, reduction="none", label_smoothing=self.settings.label_smoothing
        )
        loss = self.reduce_losses(losses.view(len(batch.crop), -1), batch)
        if self.imitation:
            distance = self.imitation(batch.taught, batch.to_frame)
            loss = loss + self.settings.teacher.features * distance
        if loss.is_cpu or index % 20 == 0:  # reading a value stalls a GPU
            self.require_finite(loss.item())
        accuracy = (logits.argmax(1) == target.argmax(1)).float().mean()
        scores = {"train/loss": loss, "train/accuracy": accuracy}
        self.log_dict(scores, on_step=False, on_epoch=True, batch_size=len(target), sync_dist=True)
        return loss

    def reduce_losses(self, losses: Tensor, batch: Example) -> Tensor:
        return losses.mean()

    def require_finite(self, loss: float) -> None:
        if not math.isfinite(loss):
            raise InputError(
                f"the loss became NaN or infinite in epoch {self.current_epoch + 1}; "
                "try a lower optimizer.lr"
            )

    def validation_step(self, batch: tuple[Tensor, Tensor, Tensor]) -> None:
        frames, labels, block_labels = batch
        logits = self.classifier.frame_logits(frames)
        loss = functional.cross_entropy(logits.flatten(0, 1), block_labels.flatten())
        verdicts = vote(logits.softmax(-1).cpu().numpy(), self.classifier.card.quorum).argmax(-1)
        self.log("val/loss", loss, batch_size=len(frames))
        self.score(torch.from_numpy(verdicts).to(labels), labels, logits.argmax(-1), block_labels)

    def score(self, verdicts: Tensor, labels: Tensor, blocks: Tensor, block_labels: Tensor) -> None:
        self.accuracy.update(verdicts, labels)
        self.log("val/accuracy", self.accuracy)

    def configure_optimizers(self) -> Any:
        optimizer = self.make_optimizer([p for p in self.parameters() if p.requires_grad])
        total = int(self.trainer.estimated_stepping_batches)
        schedule = LambdaLR(optimizer, lambda step: self.settings.schedule.rate_factor(step, total))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["card"] = self.classifier.card.to_dict()


class FogModule(WeatherModule):
    """Many blocks a frame, scored one by one and after the vote."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.block_accuracy = BinaryAccuracy(**_LOCAL)
        self.fog_precision = BinaryPrecision(**_LOCAL)
        self.fog_recall = BinaryRecall(**_LOCAL)

    def reduce_losses(self, losses: Tensor, batch: Example) -> Tensor:
        """Real fog need not show in every block, so only its foggiest half must say so."""
        easiest = losses.topk(majority(losses.shape[1]), largest=False).values
        return torch.where(batch.exact, losses.mean(1), easiest.mean(1)).mean()

    def score(self, verdicts: Tensor, labels: Tensor, blocks: Tensor, block_labels: Tensor) -> None:
        super().score(verdicts, labels, blocks, block_labels)
        self.block_accuracy.update(blocks, block_labels)
        self.fog_precision.update(verdicts, labels)
        self.fog_recall.update(verdicts, labels)
        self.log("val/block_accuracy", self.block_accuracy)
        self.log("val/precision", self.fog_precision)
        self.log("val/recall", self.fog_recall)
