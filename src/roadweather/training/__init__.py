"""LightningModules and callbacks, teachers, calibration and export. Knows no Hydra."""
