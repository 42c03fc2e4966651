# @package _global_
defaults:
  - override /experiment: weather

data: {image_size: 128}
trainer: {max_epochs: 3}

hydra:
  sweeper:
    params:
      +up_to: nothing,pretraining,extra_photos,fog_twins,camera_effects,teacher

sweep:
  title: What each part of the shipped weather model contributes
  order: 12
  note: Each arm adds one part, on a short schedule. From extra_photos on, validation holds cameras too.
