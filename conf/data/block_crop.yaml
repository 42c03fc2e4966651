# Fog over part of the frame, with a label for each block.
defaults: [synthetic_fog, _self_]

_target_: roadweather.BlockCropDataModule
partial: 1.0
quorum: 1 # a majority would miss the small banks
