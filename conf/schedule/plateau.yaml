# Lowers the rate when val/loss has stopped falling.
_target_: torch.optim.lr_scheduler.ReduceLROnPlateau
patience: 3 # validations
factor: 0.3
