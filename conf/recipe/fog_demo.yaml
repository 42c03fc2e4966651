# @package _global_
# FogNet on generated scenes with small blocks, for `make demo`.
defaults:
  - synthetic_fog
  - _self_
  - override /schedule: one_cycle

data: {demo: true, root: null, block_size: 24, frame_size: 128, fog: realistic, partial: 0.5, quorum: 2, batch_size: 32}
optimizer: {lr: 0.0005}
trainer: {max_epochs: 25, check_val_every_n_epoch: 5}
