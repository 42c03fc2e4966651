# @package _global_
# A short schedule from random weights. recipe=fast is better, but downloads a backbone.
defaults:
  - /model: resnet15
  - /optimizer: adamw
  - _self_

schedule: {kind: one_cycle}
trainer: {max_epochs: 30}
