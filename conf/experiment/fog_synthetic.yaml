# @package _global_
defaults:
  - override /data: synthetic_fog
  - override /recipe: synthetic_only
