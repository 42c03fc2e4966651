"""The module of `recipe=finetune`: only the last layer learns, and it keeps what it knew."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from roadweather.data.head_plan import HeadPlan
from roadweather.nets.features import trying
from roadweather.schema.errors import InputError
from roadweather.training import memory
from roadweather.training.calibration import calibrate
from roadweather.training.last_layer import Seen, change_for
from roadweather.training.losses import Criterion, accuracy, total_loss
from roadweather.training.machine import full_precision
from roadweather.training.modules import HeadsModule
from roadweather.training.scoring import Scored


class FineTuningModule(HeadsModule):
    """An epoch only gathers the frozen network's features. Its end solves for the last layer."""

    def __init__(
        self,
        network: nn.Module,
        plan: HeadPlan,
        *,
        max_drift: float,
        balance: bool = True,
        recalibrate: bool = False,
        loss: Criterion | None = None,
    ) -> None:
        """Without `recalibrate`, only new heads are calibrated: a few photos would spoil others."""
        super().__init__(network, plan.heads, lr=None, loss=loss)
        self.automatic_optimization = False
        self.plan, self.max_drift, self.balance = plan, max_drift, balance
        self.to_calibrate = set(plan.taught if recalibrate else plan.new)
        if (layer := self.model.last_layer) is None:
            raise InputError(
                "recipe=finetune needs a network that ends in a linear layer; use recipe=retrain"
            )
        self._change = torch.zeros(layer.weight.shape)
        self._batches: list[list[Tensor]] = []
        self._is_solved, self._photos = True, 0
        self._remembered = ""

    @property
    def layer(self) -> nn.Linear:
        layer = self.model.last_layer
        assert layer is not None
        return layer

    def configure_optimizers(self) -> Any:
        return []

    def training_step(self, batch: Any, batch_idx: int) -> Tensor:
        images, labels = batch
        heads = self.card.heads
        with trying(self.model), memory.inputs_of(self.layer) as seen:
            logits = self._frame_logits(images)
        features = seen[-1].unflatten(0, (len(images), -1))
        # What the starting model would have said, so that each solution starts from it.
        with torch.autocast("cpu", enabled=False):
            moved = (features @ self._change.T).split([head.width for head in heads], -1)
        before = [
            now.cpu() - (shift if head.grid else shift.mean(dim=1, keepdim=True))
            for head, now, shift in zip(heads, logits, moved, strict=True)
        ]
        if not any(head.grid for head in heads if head.name in self.plan.taught):
            features = features.mean(dim=1, keepdim=True)
        targets = [each.cpu() for each in labels.targets]
        self._batches.append([features, labels.exact.cpu(), *before, *targets])
        self._is_solved = False
        self._photos += len(images) * (self.current_epoch == 0)

        loss = total_loss(heads, logits, labels, self.loss)
        scores = {"train/loss": loss}
        if self.card.classes and heads[0].name in self.plan.taught:
            scores["train/accuracy"] = accuracy(logits[0], labels.targets[0])
        self.log_dict(scores, on_step=False, on_epoch=True, batch_size=len(images))
        return loss

    def on_train_start(self) -> None:
        self._remembered = self.card.memory  # the card's will take in these photos too

    def on_validation_start(self) -> None:
        self._solve()

    def on_train_epoch_end(self) -> None:
        self._solve()

    def calibrate(self, scored: Scored, **options: Any) -> None:
        fitted = calibrate(self.card.heads, scored, **options)
        heads = [
            new if new.name in self.to_calibrate else old
            for new, old in zip(fitted, self.plan.heads, strict=True)
        ]
        self.model.update_card(heads=heads, calibrated=True)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint["gathered"] = [self._batches, self._photos, self._change]

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self._batches, self._photos, self._change = checkpoint["gathered"]

    def _solve(self) -> None:
        if self._is_solved:
            return
        features, exact, *by_head = map(torch.cat, zip(*self._batches, strict=True))
        with torch.inference_mode(False), torch.enable_grad(), full_precision(self.device, True):
            known = self._known_directions(features)
            change = torch.cat(self._changes(features, exact, by_head, known))
        self.layer.weight.data += (change - self._change).to(self.device)
        self._change, self._is_solved = change, True
        extended = memory.extended(known, features[: self._photos])
        self.model.update_card(memory=memory.encode(extended), calibrated=False)

    def _known_directions(self, features: Tensor) -> Tensor:
        if self._remembered:
            return memory.decode(self._remembered, self.layer.in_features)
        return memory.worst_case(features)

    def _changes(
        self, features: Tensor, exact: Tensor, by_head: Sequence[Tensor], known: Tensor
    ) -> list[Tensor]:
        heads, changes = self.plan.heads, []
        for at, head in enumerate(heads):
            seen = Seen(features, by_head[at], by_head[len(heads) + at], exact)
            rows = ~seen.targets[:, 0, 0].isnan()
            if head.name not in self.plan.taught or not rows.any():
                changes.append(torch.zeros(head.width, features.shape[-1]))
                continue
            photos = self._photos * float(rows.float().mean())
            kept = None if head.name in self.plan.new else known
            changes.append(
                change_for(head, seen[rows], photos, kept, self.max_drift, self.loss, self.balance)
            )
        return changes
