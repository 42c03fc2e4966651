# Clear photos and their fogged twins.
defaults: [shared/photos, _self_]

_target_: roadweather.SyntheticFogDataModule
root: ${oc.env:ROADWEATHER_DATA,data}/fog
batch_size: 64
augment: false
blocks: 9 # 1, 4, 9 or 16
block_size: 85 # the side at which a block enters the network
quorum: null # foggy blocks that make a foggy frame; null: a majority
fog: paper # white and even; or realistic
partial: 0.0 # chance that the fog covers only part of the frame
twins: true # each photo both clear and fogged in one batch
one_pass: false # all blocks from one pass over the frame
