# @package _global_
# A pretrained backbone for a few minutes. The first use downloads it.
defaults:
  - /model: pretrained
  - /optimizer: adamw
  - _self_

pretrained: true
schedule: {kind: one_cycle}
label_smoothing: 0.1
data: {image_size: 192, batch_size: 32, crop: [0.75, 1.0]}
trainer: {max_epochs: 8}
