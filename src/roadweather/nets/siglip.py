"""Linear heads on a frozen SigLIP image tower (Tschannen et al. 2025, SigLIP 2)."""

import math
from typing import Any

import torch
from pydantic import PositiveInt, validate_call
from torch import Tensor, nn
from torch.nn import functional

from roadweather.nets.constants import constants
from roadweather.nets.network import Network
from roadweather.schema.errors import InputError


class SiglipNet(Network):
    """`name` is a model on huggingface.co or a folder, which `pretrained` reads.

    The sizes are those of the base model. They let a checkpoint rebuild it with no download.
    """

    mean, std = (0.5,), (0.5,)

    @validate_call
    def __init__(
        self,
        *,
        classes: int,
        size: int,
        name: str,
        pretrained: bool = False,
        width: PositiveInt = 768,
        depth: PositiveInt = 12,
    ) -> None:
        super().__init__()
        self.backbone = load_tower(name) if pretrained else _empty_tower(size, width, depth)
        config = self.backbone.config
        sizes = config.hidden_size, config.intermediate_size, config.num_hidden_layers
        if (*sizes, config.num_attention_heads) != (width, 4 * width, depth, _heads(width)):
            raise InputError(
                f"'{name}' is not a tower of model.width={width} and model.depth={depth}"
            )
        self.backbone.requires_grad_(False)
        self.inner_layer = max(1, depth * 3 // 4)  # it still holds texture, such as a wet sheen
        self.standardise = nn.BatchNorm1d(2 * width, momentum=0.02).requires_grad_(False)
        # To about unit length, so that weight decay means the same for any width.
        nn.init.constant_(self.standardise.weight, (2 * width) ** -0.5)
        self.classifier = nn.Linear(2 * width, classes)

    def forward(self, images: Tensor) -> Tensor:
        return self.classify_grid(images, 1)

    def classify_grid(self, images: Tensor, grid: int) -> Tensor:
        """Logits (n * grid**2, classes), from the frame's summary and each block's own patches."""
        seen = self.backbone(pixel_values=images, output_hidden_states=True)
        patches = seen.hidden_states[self.inner_layer]
        (pool,) = _pooling(images.device, math.isqrt(int(patches.shape[1])), grid)
        summary = seen.pooler_output[:, None].expand(-1, grid**2, -1)
        return self.classify_features(torch.cat([summary, pool @ patches], -1).flatten(0, 1))

    def classify_features(self, rows: Tensor) -> Tensor:
        return self.classifier(self.standardise(rows))


def load_tower(name: str) -> Any:
    """From huggingface.co or a folder."""
    import transformers

    transformers.logging.set_verbosity_error()  # it would list the text tower's weights as unused
    transformers.logging.disable_progress_bar()
    try:
        loaded: Any = transformers.SiglipVisionModel.from_pretrained(
            name, output_loading_info=True, dtype=torch.float32
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"cannot load '{name}': {str(error).splitlines()[0]}") from None
    tower, report = loaded
    if report["missing_keys"]:
        raise InputError(f"'{name}' is not a SigLIP model")
    return tower


def _empty_tower(size: int, width: int, depth: int) -> Any:
    import transformers

    config = transformers.SiglipVisionConfig(
        image_size=size,
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=depth,
        num_attention_heads=_heads(width),
    )
    return transformers.SiglipVisionModel(config)


def _heads(width: int) -> int:
    return max(1, width // 64)


@constants
def _pooling(side: int, grid: int) -> list[Tensor]:
    shares = functional.adaptive_avg_pool1d(torch.eye(side), grid).T.contiguous()
    return [torch.kron(shares, shares)]
