"""The LightningModules. One does the work for any heads; the others name the papers' heads."""

import os
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from roadweather.data.base import PhotoDataModule
from roadweather.data.batches import Labels
from roadweather.data.own import are_pixels
from roadweather.nets.features import trying
from roadweather.nets.heads import calibrated
from roadweather.nets.model import Model
from roadweather.nets.network import rebuild_network
from roadweather.schema import upgrades
from roadweather.schema.card import Card
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head
from roadweather.training.calibration import calibrate
from roadweather.training.checkpoints import read_checkpoint
from roadweather.training.export import export
from roadweather.training.following import Following
from roadweather.training.imitation import Imitation
from roadweather.training.losses import accuracy, total_loss
from roadweather.training.machine import full_precision
from roadweather.training.plain_batches import as_frames, as_tensor_labels
from roadweather.training.scoring import Scored, flat_scores

# Lightning 2.6 still uses a name that torch has deprecated, which no user can mend.
warnings.filterwarnings("ignore", r"`isinstance\(treespec, LeafSpec\)`")

_LOGGED = ("score", "accuracy", "block_accuracy", "precision", "recall", "mean_error")


class HeadsModule(LightningModule):
    """Trains any `nn.Module` from images (n, 3, size, size) to logits (n, outputs).

    A choice owns an output for each class, and a quantity one, in the order of `heads`. Images are
    uint8, or floats from 0 to 1. Each validation also calibrates the heads.
    """

    def __init__(
        self,
        network: nn.Module,
        heads: Sequence[Head],
        *,
        lr: float | None = 1e-3,
        optimizer: Callable[..., Optimizer] = AdamW,
        schedule: Callable[[Optimizer, int], LRScheduler] | None = None,
        schedule_interval: Literal["step", "epoch"] = "step",
        loss: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> None:
        """`schedule` gets the optimizer and the number of intervals in the whole run."""
        super().__init__()
        self.save_hyperparameters({"lr": lr})
        self.model = Model(network, Card(list(heads), 0, 0))
        self.lr, self.make_optimizer, self.loss = lr, optimizer, loss or nn.CrossEntropyLoss()
        self.make_schedule, self.schedule_interval = schedule, schedule_interval
        self.imitation: Imitation | Following | None = None
        self.exact_scores = True
        """Whether testing and predicting use fp32, as the exported model does."""
        self.scored: Scored | None = None
        """The answers of the latest validation or test."""
        self._parts: list[Scored] = []

    @property
    def card(self) -> Card:
        return self.model.card

    def setup(self, stage: str) -> None:
        """One of our DataModules gives the sizes, and says what the weights learn from."""
        data = getattr(self.trainer, "datamodule", None)
        if not isinstance(data, PhotoDataModule):
            return
        self._check_heads(data.card)
        if not self.card.block_size or (stage == "fit" and _sizes(self.card) != _sizes(data.card)):
            self.model.follow(replace(data.card, trained_on=self.card.trained_on))
        if stage == "fit":
            self.model.update_card(dataset=data.card.dataset)
            self.model.add_trained_on(data.partition.marks())
        elif self.card.grid != data.card.grid:
            raise InputError("the model and the data cut the frame into different blocks")

    def forward(self, images: Tensor) -> Any:
        """Logits (n, width), or (n, blocks, width) by block. Several heads give a dict of them."""
        pairs = zip(self.card.heads, self._frame_logits(images), strict=True)
        return self._by_name([logits if head.grid else logits[:, 0] for head, logits in pairs])

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        images, labels = batch
        if self.card.calibrated:
            self.model.update_card(calibrated=False, scores={})
        if not isinstance(labels, Labels):
            logits, labels = self._frame_logits(images), as_tensor_labels(self.card.heads, labels)
            if self.card.takes_pixels and not are_pixels(images):
                self.model.update_card(takes_pixels=False)
            extra: Tensor | int = 0
        elif self.imitation:
            logits, extra = self.imitation(self.model, images.permute(0, 2, 3, 1), labels)
        else:
            logits, extra = self.model.crop_logits(images.permute(0, 2, 3, 1)), 0
        share = self.imitation.label_share if self.imitation else 1
        loss = share * total_loss(self.card.heads, logits, labels, self.loss) + extra
        scores = {"train/loss": loss}
        if self.card.classes:
            scores["train/accuracy"] = accuracy(logits[0], labels.targets[0])
        self.log_dict(scores, on_step=False, on_epoch=True, batch_size=len(images), sync_dist=True)
        self.log("train/batch_loss", loss, prog_bar=True)
        return loss

    def validation_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> None:
        self._parts.append(self._answer(batch))

    def test_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> None:
        with full_precision(self.device, self.exact_scores):
            self._parts.append(self._answer(batch))

    def predict_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> Any:
        """The frame's calibrated probabilities (n, classes), or a value, low and high (n, 3)."""
        with full_precision(self.device, self.exact_scores):
            logits = self._frame_logits(batch if isinstance(batch, Tensor) else batch[0])
        pairs = zip(self.card.heads, logits, strict=True)
        verdicts = [head.vote(calibrated(head, each).cpu().numpy()) for head, each in pairs]
        return self._by_name(list(map(torch.from_numpy, verdicts)))

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val", fit=not (self.card.calibrated or self.trainer.sanity_checking))

    def on_test_epoch_end(self) -> None:
        self._log_scores("test", fit=False)

    def answer(self, loader: Any) -> Scored:
        """The logits for a loader's frames, without a Trainer."""
        with trying(self), full_precision(self.device, self.exact_scores):
            batches = (self.transfer_batch_to_device(batch, self.device, 0) for batch in loader)
            return Scored.join([self._answer(batch) for batch in batches])

    def calibrate(self, scored: Scored, **options: Any) -> None:
        """See `calibration.calibrate` for the options."""
        if not self.model.has_weights:  # the threshold is all that it can learn
            options["fit_threshold"] = True
        heads = calibrate(self.card.heads, scored, **options)
        self.model.update_card(heads=heads, calibrated=True)

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write one ONNX file, for `roadweather predict --model` and `Predictor`."""
        loader = self._trainer.val_dataloaders if self._trainer else None
        if not self.card.calibrated and loader and not isinstance(loader, list | dict):
            self.calibrate(self.answer(loader))
        export(self.model, Path(path))
        return Path(path)

    def configure_optimizers(self) -> Any:
        weights = [each for each in self.parameters() if each.requires_grad]
        optimizer = self.make_optimizer(weights, **({} if self.lr is None else {"lr": self.lr}))
        if self.make_schedule is None:
            return optimizer
        schedule = self.make_schedule(optimizer, self.schedule_length)
        options: dict[str, Any] = {"interval": self.schedule_interval}
        if isinstance(schedule, ReduceLROnPlateau):
            every = self.trainer.check_val_every_n_epoch or 1
            options = {"interval": "epoch", "monitor": "val/loss", "frequency": every}
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, **options}}

    @property
    def schedule_length(self) -> int:
        is_by_step = self.schedule_interval == "step"
        return int(
            self.trainer.estimated_stepping_batches if is_by_step else self.trainer.max_epochs or 1
        )

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["card"] = self.card.to_dict()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= upgrades.checkpoint(checkpoint, "the checkpoint")
        stored = Card.from_dict(checkpoint["card"], "the checkpoint")
        self._check_heads(stored)
        if not self.card.block_size:
            self.model.follow(stored)
        self.model.add_trained_on(stored.trained_on.split())
        learnt = {key: getattr(stored, key) for key in ("heads", "calibrated", "takes_pixels")}
        self.model.update_card(**learnt)

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: Any, map_location: Any = None, **options: Any
    ) -> Self:
        """Pass `network=` for a network from outside this package: a file cannot name code."""
        path = Path(checkpoint_path)
        stored = read_checkpoint(path)
        card = Card.from_dict(stored["card"], path)
        network, strict = options.pop("network", None), options.pop("strict", True)
        options.pop("weights_only", None)  # it always is
        if list(options.pop("classes", card.classes)) != card.classes:
            raise InputError(f"{path} has the classes {', '.join(card.classes)}")
        options = {"lr": stored.get("hyper_parameters", {}).get("lr", 1e-3)} | options
        module = cls._for_card(rebuild_network(card) if network is None else network, card, options)
        module.model.follow(card)
        module.model.load_weights(stored["state_dict"], path, strict)
        return module.to(map_location or "cpu")

    @classmethod
    def _for_card(cls, network: nn.Module, card: Card, options: dict[str, Any]) -> Self:
        return cls(network, options.pop("heads", card.heads), **options)

    def _check_heads(self, other: Card) -> None:
        if other.labels != self.card.labels:
            raise InputError(
                f"the module answers {', '.join(self.card.labels)}, "
                f"but the data or checkpoint has {', '.join(other.labels)}"
            )

    def _frame_logits(self, images: Tensor) -> list[Tensor]:
        return self.model.frame_logits(as_frames(images, self.model))

    def _answer(self, batch: Any) -> Scored:
        images, labels = batch
        if not isinstance(labels, Labels):
            labels = as_tensor_labels(self.card.heads, labels)
        return Scored.timed(lambda: self._frame_logits(images), labels)

    def _by_name(self, values: list[Tensor]) -> Any:
        names = [head.name for head in self.card.heads]
        return dict(zip(names, values, strict=True)) if len(names) > 1 else values[0]

    def _log_scores(self, stage: str, fit: bool) -> None:
        self.scored, self._parts = Scored.join(self._parts), []
        heads = self.card.heads
        loss = total_loss(heads, self.scored.logits, self.scored.labels, nn.CrossEntropyLoss())
        self.log(f"{stage}/loss", loss.to(self.device), sync_dist=True)
        if fit and loss.isfinite():
            self.calibrate(self.scored)
        for key, value in flat_scores(self.scored, self.card.heads).items():
            if key.rpartition("/")[2] in _LOGGED and "quorum_" not in key:
                self.log(f"{stage}/{key}", value, prog_bar=key == "accuracy", sync_dist=True)


class WeatherModule(HeadsModule):
    """One choice for the whole frame, as in the ResNet15 paper."""

    def __init__(self, network: nn.Module, classes: Sequence[str], **options: Any) -> None:
        super().__init__(network, [Choice("weather", list(classes))], **options)

    @classmethod
    def _for_card(cls, network: nn.Module, card: Card, options: dict[str, Any]) -> Self:
        return cls(network, card.classes, **options)


class FogModule(WeatherModule):
    """Fog by block, with a vote. The DataModule sets the grid; without one it is the paper's."""

    def __init__(
        self, network: nn.Module, classes: Sequence[str] = ("clear", "foggy"), **options: Any
    ) -> None:
        super().__init__(network, classes, **options)
        self.model.update_card(heads=[Choice("fog", list(classes), grid=3, quorum=5)])


def _sizes(card: Card) -> tuple[object, ...]:
    votes = [(head.grid, getattr(head, "quorum", None)) for head in card.heads]
    return card.frame_size, card.block_size, card.one_pass, votes
