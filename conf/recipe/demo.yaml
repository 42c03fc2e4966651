# @package _global_
# Enough for generated scenes.
defaults:
  - /model: resnet15
  - /optimizer: adamw
  - _self_

schedule: {kind: one_cycle}
trainer: {max_epochs: 10}
