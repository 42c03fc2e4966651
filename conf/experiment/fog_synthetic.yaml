# @package _global_
# A fog model that never sees real fog in training. Only its threshold is set on real photos.
defaults:
  - override /data: synthetic_fog
  - override /recipe: one_pass

calibration: {split: val_real, fit_threshold: true}
