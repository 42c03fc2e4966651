early_stopping:
  _target_: pytorch_lightning.callbacks.EarlyStopping
  monitor: val/score
  mode: max
  patience: 5 # validations
