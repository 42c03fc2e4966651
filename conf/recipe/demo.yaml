# @package _global_
# Enough for generated scenes.
defaults:
  - /model: resnet15
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: cross_entropy
  - _self_

trainer: {max_epochs: 10}
