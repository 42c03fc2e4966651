# @package _global_
# No swapped backdrops either.
defaults: [backdrops, _self_]

data: {backdrops: 0.0}
