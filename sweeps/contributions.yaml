# @package _global_
defaults:
  - override /experiment: weather

trainer: {max_epochs: 4, check_val_every_n_epoch: 4}

hydra:
  sweeper:
    params:
      +up_to: nothing,pretraining,extra_photos,fog_twins,camera_effects,backdrops,teacher

sweep:
  title: What each part of the shipped weather model contributes
  order: 12
  metrics: [val_unseen/accuracy, test/accuracy]
  note: Each arm adds one part, on a short schedule. From extra_photos on, validation holds cameras too.
