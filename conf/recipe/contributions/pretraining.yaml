# @package _global_
# No camera frames, clear scenes or indoor photos either.
defaults: [/recipe/contributions/extra_photos, _self_]

data: {extra: []}
