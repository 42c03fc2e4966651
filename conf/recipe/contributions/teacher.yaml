# @package _global_
# The arms of sweep=contributions. This is the last; each earlier one lacks one thing more.
defaults: [/recipe/shipped_weather, _self_]

trainer: {max_epochs: 4, check_val_every_n_epoch: 4}
