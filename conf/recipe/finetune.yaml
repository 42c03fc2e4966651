# @package _global_
# Adapt a shipped model to your cameras or classes. The network comes from init.
defaults:
  - /model: timm
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: smoothed
  - _self_

init: weather
model: {frozen_stages: 3}
data: {batch_size: 16, crop: [0.75, 1.0], camera_effects: 0.3}
trainer: {max_epochs: 15}
export: fp16
