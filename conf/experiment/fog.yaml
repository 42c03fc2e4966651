# @package _global_
# The shipped `fog` model: synthetic fog and fog banks, mixed with real photos.
defaults:
  - override /data: synthetic_fog
  - override /recipe: one_pass

data:
  commercial_only: true
  partial: 0.6
  twins: false
  class_map: {rainy: clear, snowy: clear}
  extra:
    - {root: "${oc.env:ROADWEATHER_DATA,data}/weather4"}
    - {root: "${oc.env:ROADWEATHER_DATA,data}/indoor", label: unknown, val_share: 0.3, repeat: 2}
trainer: {max_epochs: 14}
export: fp16
