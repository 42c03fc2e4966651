# @package _global_
# The bare network, from random weights.
defaults: [pretraining, _self_]

pretrained: false
