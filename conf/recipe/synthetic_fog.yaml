# @package _global_
# The fog paper's recipe.
defaults:
  - /model: fognet
  - /optimizer: adam
  - _self_

trainer: {max_epochs: 50}
