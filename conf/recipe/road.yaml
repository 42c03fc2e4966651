# @package _global_
# The shipped `road`: a small network that follows `road-large` through every variation.
defaults:
  - /model: mobilenetv4
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: cross_entropy
  - _self_

model: {dropout: 0.0}
optimizer: {lr: 0.0007}
teacher: {name: road-large, weight: 0.6, features: 8.0}
data: {batch_size: 32, variants: 1, fresh: 0.3}
trainer: {max_epochs: 16, check_val_every_n_epoch: 16}
calibration: {fit_threshold: true, balanced: [fog, surface, light], answered: 0.85}
export: fp16
