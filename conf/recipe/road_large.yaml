# @package _global_
# The shipped `road-large`: only linear heads learn.
defaults:
  - /model: siglip
  - /optimizer: sgd
  - /schedule: one_cycle
  - /loss: cross_entropy
  - _self_

optimizer: {lr: 0.4, weight_decay: 0.00015} # a tighter fit does worse on unseen cameras
data:
  block_size: 75 # three make 225 px, which the tower cuts into its 14 patches of 16
  batch_size: 32
  variants: 1
trainer: {max_epochs: 10, check_val_every_n_epoch: 16}
calibration: {fit_threshold: true, balanced: [fog, surface, light], answered: 0.85}
export: fp16
