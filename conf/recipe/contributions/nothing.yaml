# @package _global_
# The bare network, from random weights.
defaults: [contributions/pretraining, _self_]

pretrained: false
