# @package _global_
defaults:
  - override /data: weather4
  - override /recipe: shipped_weather
