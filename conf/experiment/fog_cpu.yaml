# @package _global_
# `make reproduce PROFILE=cpu`: the fog networks.
profile: cpu
exact_scores: false
data: {score_limit: 200}
trainer: {max_steps: 150, check_val_every_n_epoch: 50}
