# @package _global_
defaults:
  - override /data: synthetic_fog
  - override /recipe: shipped_fog
