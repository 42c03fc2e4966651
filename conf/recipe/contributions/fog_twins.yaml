# @package _global_
# No camera effects either.
defaults: [/recipe/contributions/camera_effects, _self_]

data: {camera_effects: 0.0}
