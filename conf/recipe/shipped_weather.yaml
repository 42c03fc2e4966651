# @package _global_
# A weather model with one head, as release 0.2.0 shipped it.
defaults:
  - distilled
  - _self_

data:
  commercial_only: true
  balance: true # the extra photos are all sunny
  camera_effects: 0.4
  fog_twins: 0.18
  backdrops: 0.1
  extra:
    - {root: "${oc.env:ROADWEATHER_DATA,data}/fog/cameras.csv", label: sunny, repeat: 2}
    - {root: "${oc.env:ROADWEATHER_DATA,data}/fog/clear/scenes", label: sunny, val_share: 0.0}
    - {root: "${oc.env:ROADWEATHER_DATA,data}/fog/clear/dashcam", label: sunny} # only validates
    - {root: "${oc.env:ROADWEATHER_DATA,data}/indoor", label: unknown, val_share: 0.3, repeat: 3}
export: fp16
