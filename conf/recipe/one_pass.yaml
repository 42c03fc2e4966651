# @package _global_
# For fog: a pretrained backbone that answers for all blocks at once, on realistic fog.
defaults:
  - /model: pretrained
  - /optimizer: adamw
  - /schedule: one_cycle
  - /loss: cross_entropy
  - _self_

pretrained: true
loss: {label_smoothing: 0.05}
data:
  one_pass: true
  block_size: 64
  quorum: 2 # a bank over a third of the frame half covers two of nine blocks
  fog: realistic
  partial: 0.3
  augment: true
  crop: [0.75, 1.0]
  camera_effects: 0.5
  batch_size: 32
trainer: {max_epochs: 5}
