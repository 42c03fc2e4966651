# @package _global_
# The bare network, from random weights.
defaults: [pretraining, _self_]

model: {pretrained: false, frozen_stages: 0}
