# @package _global_
# No swapped backdrops either.
defaults: [/recipe/contributions/backdrops, _self_]

data: {backdrops: 0.0}
