# @package _global_
# The paper's networks in a fraction of its time, at 128 px.
defaults:
  - /model: resnet15
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: cross_entropy
  - _self_

data: {image_size: 128, frame_size: 144}
trainer: {max_epochs: 12}
