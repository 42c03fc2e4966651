# @package _global_
# The bare network, from random weights.
defaults: [/recipe/contributions/pretraining, _self_]

pretrained: false
