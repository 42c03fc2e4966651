# @package _global_
# Adapt a shipped model to your cameras or classes. The network comes from init.
defaults:
  - /model: timm
  - /optimizer: adamw
  - _self_

init: weather
schedule: {kind: one_cycle}
label_smoothing: 0.1
model: {frozen_stages: 3}
data: {batch_size: 16, crop: [0.75, 1.0], camera_effects: 0.3}
trainer: {max_epochs: 15}
export: fp16
