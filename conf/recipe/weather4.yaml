# @package _global_
# The ResNet15 paper's recipe.
defaults:
  - /model: resnet15
  - /optimizer: sgd
  - _self_

schedule: {kind: step}
trainer: {max_epochs: 100}
