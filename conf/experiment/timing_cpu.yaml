# @package _global_
# `make reproduce PROFILE=cpu`: a few steps at the paper's size, for the cost table.
profile: cpu
timed_only: true
data: {score_limit: 40}
trainer: {max_epochs: 2, limit_train_batches: 2, check_val_every_n_epoch: 50}
