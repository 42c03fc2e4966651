"""Run folders, their identity, sweeps and tracking: Hydra around `training`."""
