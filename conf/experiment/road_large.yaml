# @package _global_
defaults:
  - override /data: road
  - override /recipe: road_large
