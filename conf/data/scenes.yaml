# Generated scenes with three heads: weather, fog by block, and the fog's density.
defaults: [shared/photos, _self_]

_target_: roadweather.SceneDataModule
demo: true
frame_size: 128
blocks: 9
block_size: 32
quorum: 2
