# The paper's ResNet18, with five bottleneck blocks. It is not torchvision's.
defaults: [resnet15, _self_]

blocks: 5
