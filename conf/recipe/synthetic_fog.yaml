# @package _global_
# The fog paper's recipe.
defaults:
  - /model: fognet
  - /optimizer: adam
  - /schedule: constant
  - /loss: cross_entropy
  - _self_

trainer: {max_epochs: 50}
