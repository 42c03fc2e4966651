# @package _global_
# The ResNet15 paper's recipe.
defaults:
  - /model: resnet15
  - /optimizer: sgd
  - /schedule: step
  - /loss: cross_entropy
  - _self_

trainer: {max_epochs: 100}
