# @package _global_
# A small pretrained backbone that imitates a large teacher. The first use downloads both.
defaults: [fast, _self_]

model: {name: mobilenetv4_conv_small.e2400_r224_in1k}
optimizer: {lr: 0.0006} # at 0.001 and above, this backbone forgets more than it learns
teacher: {name: google/siglip-base-patch16-224, weight: 0.0, features: 8.0}
trainer: {max_epochs: 40, check_val_every_n_epoch: 20}
