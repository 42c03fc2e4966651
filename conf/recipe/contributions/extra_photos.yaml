# @package _global_
# No synthetic fog either.
defaults: [/recipe/contributions/fog_twins, _self_]

data: {fog_twins: 0.0}
