# @package _global_
# `make reproduce PROFILE=smoke`: two batches of tiny generated scenes.
profile: smoke
data: {demo: true, scenes: 10, frame_size: 64, block_size: 16, batch_size: 8}
trainer: {max_epochs: 1, limit_train_batches: 2}
