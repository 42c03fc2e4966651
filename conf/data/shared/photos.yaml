# @package data
root: null
name: null # of the data set, in scores and cards; null: worked out from the photos
demo: false # true: generated scenes in place of root
scenes: 100 # generated training scenes a class
frame_size: 256 # every photo is squeezed to this square first
batch_size: 40
augment: true # crop, rotation, flip, shift, shear and zoom
crop: [0.875, 0.875] # least and most of the frame's side; 224 of 256
camera_effects: 0.0 # chance of glare, night, wash-out, blur, noise and overlays
val_share: 0.1
test_share: 0.2 # when the data has no test split
split_seed: 0
extra: [] # more photos: [{root: PATH, label: NAME, val_share: 0.1, repeat: 1}]
unlabelled: null # a folder or table of frames that only a teacher labels
class_map: {} # label: class
commercial_only: false # the stand-in's non-commercial sources only validate
skip_unreadable: false
score_limit: null # score at most this many frames of each set
workers: null # null: none on a CPU, up to 8 a GPU
