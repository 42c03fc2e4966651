"""The choices of `schedule=`, made of torch's schedulers. They count optimizer steps."""

from pydantic import PositiveFloat, PositiveInt, validate_call
from torch.optim import Optimizer
from torch.optim.lr_scheduler import (
    ConstantLR,
    CosineAnnealingLR,
    LinearLR,
    LRScheduler,
    SequentialLR,
    StepLR,
)

_WARM_UP = 0.15


def constant(optimizer: Optimizer) -> LRScheduler:
    return ConstantLR(optimizer, factor=1)


@validate_call(config={"arbitrary_types_allowed": True})
def step(optimizer: Optimizer, *, every: PositiveInt, factor: PositiveFloat) -> LRScheduler:
    return StepLR(optimizer, every, factor)


def one_cycle(optimizer: Optimizer, total_steps: int) -> LRScheduler:
    """A linear rise to the optimizer's rate, then half a cosine down to zero."""
    rising = max(1, round(_WARM_UP * total_steps))
    rise = LinearLR(optimizer, start_factor=1 / rising, total_iters=rising - 1)
    fall = CosineAnnealingLR(optimizer, max(1, total_steps - rising))
    return SequentialLR(optimizer, [rise, fall], [rising])
