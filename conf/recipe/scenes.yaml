# @package _global_
defaults: [demo, _self_]

trainer: {max_epochs: 30}
