# @package _global_
# `make reproduce PROFILE=cpu`: the ResNets.
defaults:
  - override /recipe: one_cycle

profile: cpu
exact_scores: false
trainer: {check_val_every_n_epoch: 2}
