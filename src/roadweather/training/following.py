"""Learning from a trained model that sees every batch just as the student does."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from roadweather.data.batches import Labels
from roadweather.nets.heads import expected_error
from roadweather.nets.model import Model
from roadweather.schema.errors import InputError
from roadweather.schema.heads import Choice, Head, Quantity
from roadweather.schema.names import find_class

_TRIM = 0.1  # of the side, at most, at each edge
_SOFTENING = 2.0  # the temperature that brings out what the teacher thinks of the other classes


class Following(nn.Module):
    """The loss for the teacher's answers, and for the features that its last layer reads.

    As both see the same crop, fog and glare, every variation is a new lesson. It is not exported.
    """

    def __init__(
        self,
        student: Model,
        teacher: Model,
        weight: float,
        features: float,
        blends: float = 0.0,
        recurring: bool = False,
    ) -> None:
        """With `recurring`, the teacher sees only the frames that recur."""
        super().__init__()
        self.blends, self.recurring = blends, recurring
        self.label_share, self.weight, self.features = 1 - weight, weight, features
        self.pairs = shared_heads(student.card.heads, teacher.card.heads)
        self._teacher = (teacher,)  # in a tuple, it stays out of checkpoints and the optimizer
        if features:
            own, theirs = (_last_layer(model).in_features for model in (student, teacher))
            self.projection = nn.Linear(own, theirs)

    def forward(self, model: Model, crops: Tensor, labels: Labels) -> tuple[list[Tensor], Tensor]:
        """The model's logits, and the loss."""
        (teacher,), count = self._teacher, len(crops)
        if added := round(self.blends * count):
            crops = torch.cat([crops, _blended(crops, added)])
        shown: Any = labels.taught >= 0 if self.recurring else slice(None)
        with torch.no_grad():
            taught, wanted = self._run(teacher, crops[shown], teacher.frame_logits)
        logits, seen = self._run_student(model, crops)
        terms = []
        for own, other in self.pairs.items():
            head, theirs = model.card.heads[own], teacher.card.heads[other]
            answers = taught[other]
            if head.blocks != theirs.blocks:
                answers = answers.mean(dim=1, keepdim=True)
            share = torch.where(labels.targets[own][:, 0, 0].isnan(), 1, self.weight)
            share = functional.pad(share, (0, added), value=1)  # a blend has no label
            distances = _distance(head, logits[own][shown], theirs, answers)
            terms.append((share[shown] * distances.mean(dim=1)).mean())
        if self.features:
            predicted = self.projection(seen[shown]).float()
            if predicted.shape[1] != wanted.shape[1]:
                predicted, wanted = (each.mean(dim=1) for each in (predicted, wanted))
            # What all frames share would fill the cosine, and says nothing.
            wanted = wanted.float() - wanted.float().mean(dim=0)
            distances = 1 - functional.cosine_similarity(predicted, wanted, dim=-1)
            terms.append(self.features * distances.mean())
        return [each[:count] for each in logits], torch.stack(terms).sum()

    def _run_student(self, model: Model, crops: Tensor) -> tuple[list[Tensor], Tensor]:
        if not self.recurring or model.shortcut:
            return self._run(model, crops, model.crop_logits)
        # The student must not learn their pixels by heart.
        is_mirrored = bool(torch.randint(2, ()))
        crops = _trimmed(crops, model.card.input_size, is_mirrored)
        logits, seen = self._run(model, crops, model.crop_logits)
        if not is_mirrored:
            return logits, seen
        return list(map(_mirrored_blocks, logits)), _mirrored_blocks(
            seen
        ) if self.features else seen

    def _run(
        self, model: Model, crops: Tensor, answer: Callable[[Tensor], list[Tensor]]
    ) -> tuple[list[Tensor], Tensor]:
        """Each head's logits, and the last layer's input (n, blocks, width)."""
        if not self.features:
            return answer(crops), crops
        seen: list[Tensor] = []
        with _last_layer(model).register_forward_pre_hook(lambda _, args: seen.append(args[0])):
            logits = answer(crops)
        return logits, seen[-1].reshape(len(crops), -1, seen[-1].shape[-1])


def shared_heads(heads: Sequence[Head], theirs: Sequence[Head]) -> dict[int, int]:
    """For each head that the teacher can answer, the place of its own."""
    pairs = {}
    for at, head in enumerate(heads):
        fitting = [place for place, other in enumerate(theirs) if _can_answer(other, head)]
        if fitting:
            pairs[at] = min(fitting, key=lambda place: theirs[place].name != head.name)
    return pairs


def _blended(crops: Tensor, count: int) -> Tensor:
    """They show the teacher's answers between the photos (Beyer et al. 2022)."""
    first, second = crops[:count].float(), crops.roll(1, 0)[:count].float()
    return first.lerp(second, torch.rand(count, 1, 1, 1, device=crops.device)).round().byte()


def _trimmed(crops: Tensor, size: int, is_mirrored: bool) -> Tensor:
    """So little is cut off that the answers, even those by block, still hold."""
    top, bottom, left, right = torch.randint(round(_TRIM * crops.shape[1]), (4,)).tolist()
    planes = crops.permute(0, 3, 1, 2)[..., top : -bottom or None, left : -right or None]
    planes = functional.interpolate(planes.float(), size, mode="bilinear")
    return (planes.flip(-1) if is_mirrored else planes).permute(0, 2, 3, 1).contiguous()


def _mirrored_blocks(values: Tensor) -> Tensor:
    """(n, blocks, width)."""
    grid = math.isqrt(values.shape[1])
    return values.unflatten(1, (grid, grid)).flip(2).flatten(1, 2)


def _can_answer(other: Head, head: Head) -> bool:
    if isinstance(head, Choice) and isinstance(other, Choice):
        found = {find_class(name, other.classes) for name in head.classes}
        return len(found - {None}) == head.width
    return type(head) is type(other) and head.name == other.name and head.log == other.log  # type: ignore[union-attr]


def _distance(head: Head, logits: Tensor, theirs: Head, taught: Tensor) -> Tensor:
    """(n, blocks)."""
    if isinstance(head, Quantity):
        assert isinstance(theirs, Quantity)
        ratio = theirs.spread / head.spread
        value = taught[..., :1] * ratio + (theirs.centre - head.centre) / head.spread
        gaps = logits[..., :1] - value
        if head.adaptive and theirs.adaptive:
            error = (expected_error(theirs, taught) * ratio).log()
            gaps = torch.cat([gaps, (logits[..., 1:] - error) / 4], dim=-1)
        return functional.smooth_l1_loss(gaps, 0 * gaps.detach(), beta=0.2, reduction="none").sum(
            -1
        )
    assert isinstance(theirs, Choice)
    order = [theirs.classes.index(str(find_class(name, theirs.classes))) for name in head.classes]
    wanted = (taught[..., order] / _SOFTENING).softmax(-1)
    answered = (logits / _SOFTENING).log_softmax(-1)
    return _SOFTENING**2 * (torch.xlogy(wanted, wanted) - wanted * answered).sum(-1)


def _last_layer(model: Model) -> nn.Linear:
    if (layer := model.last_layer) is None:
        raise InputError("teacher.features needs networks that end in a linear layer")
    return layer
