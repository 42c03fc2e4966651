# @package _global_
# Adapt a trained model to your cameras or classes, and keep what it knew. The network comes from
# init. Only its last layer learns, and is solved for, so the optimizer and schedule are idle.
defaults:
  - /model: timm
  - /optimizer: adamw
  - /schedule: constant
  - /loss: cross_entropy
  - _self_

init: road
finetune: true
data: {batch_size: 16, crop: [0.75, 1.0], camera_effects: 0.3}
trainer: {max_epochs: 2} # the photos as they are, then a varied view of each
export: fp16
