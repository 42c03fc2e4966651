"""Comparison networks and pretrained backbones, from torchvision and timm."""

from typing import Any, Literal

from pydantic import NonNegativeInt, validate_call
from torch import Tensor, nn
from torch.nn import functional

from roadweather.nets.depthwise import speed_up_depthwise
from roadweather.nets.network import Dropout, Network
from roadweather.schema.errors import InputError


class TorchvisionNet(Network):
    """From random weights, as in the paper's comparison."""

    @validate_call
    def __init__(
        self,
        *,
        classes: int,
        size: int,
        name: Literal["alexnet", "vgg16", "googlenet", "resnet34", "resnet50"],
        dropout: Dropout,
    ) -> None:
        from torchvision.models import get_model

        super().__init__()
        options: dict[str, Any] = {} if name.startswith("resnet") else {"dropout": dropout}
        if name == "googlenet":
            options |= {"aux_logits": False, "init_weights": True}
        self.model = get_model(name, num_classes=classes, **options)
        if name.startswith("resnet"):
            self.model.fc = nn.Sequential(nn.Dropout(dropout), self.model.fc)
        elif name != "googlenet":
            # ONNX has adaptive pooling only for sizes that divide; at 224 px this changes nothing.
            side = self.model.avgpool.output_size
            self.model.avgpool = nn.Upsample(side, mode="nearest")

    def forward(self, images: Tensor) -> Tensor:
        return self.model(images)


def create_timm_model(name: str, size: int, pretrained: bool, **options: Any) -> Any:
    import timm

    if ":" in name or not timm.is_model(name):  # a prefix would name a hub repository or a folder
        raise InputError(f"timm has no model '{name}'; see timm.list_models(pretrained=True)")
    try:
        config = timm.get_pretrained_cfg(name)
        if config and config.fixed_input_size:
            options["img_size"] = size
        return timm.create_model(name, pretrained=pretrained, **options)
    except (OSError, RuntimeError) as error:
        raise InputError(f"cannot load '{name}': {str(error).splitlines()[0]}") from None


class TimmNet(Network):
    """Any timm model. `pretrained` downloads its weights from huggingface.co on first use.

    The first `frozen_stages` stages keep their weights. They hold most of the pixels, so
    this shortens a step far more than their share of the weights suggests.
    """

    @validate_call
    def __init__(
        self,
        *,
        classes: int,
        size: int,
        name: str,
        pretrained: bool = False,
        dropout: Dropout = 0.2,
        frozen_stages: NonNegativeInt = 0,
    ) -> None:
        super().__init__()
        self.model = create_timm_model(
            name, size, pretrained, num_classes=classes, drop_rate=dropout
        )
        self.mean, self.std = self.model.pretrained_cfg["mean"], self.model.pretrained_cfg["std"]
        speed_up_depthwise(self.model)
        if pretrained:  # a random head's large first gradients would undo the pretraining
            for parameter in self.model.get_classifier().parameters():
                nn.init.zeros_(parameter)
        if frozen_stages > len(self.stages()):
            raise InputError(f"model.frozen_stages can be at most {len(self.stages())} for {name}")
        self._frozen: list[nn.Module] = []
        if frozen_stages:
            last = list(self.stages()[frozen_stages - 1].modules())[-1]
            for module in self.model.modules():
                for parameter in module.parameters(recurse=False):
                    parameter.requires_grad = False
                self._frozen.append(module)
                if module is last:
                    break
        self.train()  # Lightning leaves the modes as it finds them

    def train(self, mode: bool = True) -> TimmNet:
        super().train(mode)
        for module in self._frozen:
            if isinstance(module, nn.BatchNorm2d):
                module.training = False
        return self

    def forward(self, images: Tensor) -> Tensor:
        return self.model(images)

    def classify_grid(self, images: Tensor, grid: int) -> Tensor:
        """Logits (n * grid**2, classes): the network's own head on each block's features."""
        features = self.model.forward_features(images)
        if features.ndim != 4:
            raise InputError("data.one_pass=true needs a convolutional network")
        side = int(features.shape[-1])
        if side % grid:
            raise InputError("data.one_pass=true needs a data.block_size that is a multiple of 32")
        model, cells = self.model, functional.avg_pool2d(features, side // grid)
        if type(model).__name__ == "MobileNetV3":  # V4 too; its wide head is faster on one map
            cells = model.act2(model.norm_head(model.conv_head(cells))).permute(0, 2, 3, 1)
            rows = cells.reshape(-1, model.classifier.in_features)
            return model.classifier(functional.dropout(rows, model.drop_rate, self.training))
        rows = cells.permute(0, 2, 3, 1).reshape(-1, int(features.shape[1]), 1, 1)
        return model.forward_head(rows)

    def stages(self) -> list[nn.Module]:
        described = getattr(self.model, "feature_info", [])
        return [self.model.get_submodule(stage["module"]) for stage in described]
