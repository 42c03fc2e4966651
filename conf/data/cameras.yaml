# Your cameras' frames without labels, a folder for each camera. A teacher labels them.
defaults: [shared/photos, _self_]

_target_: roadweather.RoadDataModule
stand_in: false
block_size: 64
crop: [0.65, 1.0]
camera_effects: 0.6
veil: 0.2 # chance that a clear frame is seen through a washed-out lens
variants: null # so many variations of each frame recur, and SigLIP sees each once; null: always new
fresh: 0.0 # with variants: the share of each batch that is new all the same, and skips the teacher
changes: # the chance of each generated condition, for a frame that it suits
  card: 0.05
  obstruction: 0.04
  fog: 0.25
  bank: 0.06
  rain: 0.2
  snow: 0.2
