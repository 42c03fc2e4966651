# @package _global_
# No synthetic fog either.
defaults: [fog_twins, _self_]

data: {fog_twins: 0.0}
