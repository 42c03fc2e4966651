# @package _global_
# No swapped backdrops either.
defaults: [contributions/backdrops, _self_]

data: {backdrops: 0.0}
