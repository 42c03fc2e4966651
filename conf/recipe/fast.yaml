# @package _global_
# A pretrained backbone for a few minutes. The first use downloads it.
defaults:
  - /model: pretrained
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: smoothed
  - _self_

pretrained: true
data: {image_size: 192, batch_size: 32, crop: [0.75, 1.0]}
trainer: {max_epochs: 8}
