# @package _global_
# A fog model that never sees real fog in training. Only its threshold is set on real photos.
defaults:
  - one_pass
  - _self_

calibration: {split: val_real, fit_threshold: true}
