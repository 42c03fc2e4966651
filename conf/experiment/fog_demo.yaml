# @package _global_
defaults:
  - override /data: block_crop
  - override /recipe: fog_demo
