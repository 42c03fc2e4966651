# Generated road scenes in the four weathers.
defaults: [folder, _self_]

demo: true
image_size: 64
frame_size: 128
