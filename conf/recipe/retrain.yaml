# @package _global_
# Train a trained model's later stages on many photos. It ends with only the heads of their labels.
defaults:
  - /model: timm
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: smoothed
  - _self_

init: road
model: {frozen_stages: 3}
data: {batch_size: 16, crop: [0.75, 1.0], camera_effects: 0.3}
trainer: {max_epochs: 15}
export: fp16
