# @package _global_
# A short schedule from random weights. recipe=fast is better, but downloads a backbone.
defaults:
  - /model: resnet15
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: cross_entropy
  - _self_

trainer: {max_epochs: 30}
