# @package _global_
# `road-large` teaches `road` your own cameras, from frames without labels.
defaults:
  - /model: timm
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: cross_entropy
  - _self_

init: road
model: {frozen_stages: 3}
optimizer: {lr: 0.0001}
teacher: {name: road-large, weight: 0.8}
data: {batch_size: 32, variants: 1, fresh: 0.5}
trainer: {max_epochs: 8}
calibration: {answered: 0.85}
export: fp16
