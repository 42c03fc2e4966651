# @package _global_
# Arms of sweep=contributions. This is the last; each earlier one lacks one thing more.
teacher: {name: vit_small_patch14_dinov2.lvd142m}
