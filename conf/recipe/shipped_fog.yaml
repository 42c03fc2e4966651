# @package _global_
# A fog model with one head, as release 0.2.0 shipped it: synthetic fog and banks, and real photos.
defaults:
  - one_pass
  - _self_
  - override /model: mobilenetv4

optimizer: {lr: 0.0006}
teacher: {name: google/siglip-base-patch16-224, weight: 0.0, features: 2.5}
data:
  commercial_only: true
  partial: 0.7
  twins: false
  extra: # copies of fog/real/val go to validation by themselves
    - {root: "${oc.env:ROADWEATHER_DATA,data}/weather4/train/foggy", label: foggy, val_share: 0.0, repeat: 3}
    - {root: "${oc.env:ROADWEATHER_DATA,data}/weather4/train/sunny", label: clear, val_share: 0.0}
    - {root: "${oc.env:ROADWEATHER_DATA,data}/weather4/train/rainy", label: clear, val_share: 0.05}
    - {root: "${oc.env:ROADWEATHER_DATA,data}/weather4/train/snowy", label: clear, val_share: 0.05}
    - {root: "${oc.env:ROADWEATHER_DATA,data}/indoor", label: unknown, val_share: 0.3, repeat: 2}
trainer: {max_epochs: 24, check_val_every_n_epoch: 12}
calibration: {fit_threshold: true} # on val, which holds cameras: web photos alone set it too low
export: fp16
