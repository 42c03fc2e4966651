# @package _global_
# A small pretrained backbone that imitates a large teacher. The first use downloads both.
defaults:
  - fast
  - _self_
  - override /model: mobilenetv4

optimizer: {lr: 0.0006} # this backbone validates worse at higher rates
teacher: {name: google/siglip-base-patch16-224, weight: 0.0, features: 8.0}
trainer: {max_epochs: 40, check_val_every_n_epoch: 20}
