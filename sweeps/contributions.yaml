# @package _global_
hydra:
  sweeper:
    params:
      recipe: >-
        contributions/nothing,contributions/pretraining,contributions/extra_photos,
        contributions/fog_twins,contributions/camera_effects,contributions/backdrops,
        contributions/teacher

sweep:
  title: What each part of the shipped weather model contributes
  order: 12
  metrics: [val_unseen/accuracy, test/accuracy]
  note: Each arm adds one part, on a short schedule. From extra_photos on, validation holds cameras too.
