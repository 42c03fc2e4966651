_target_: roadweather.training.schedules.step
every: 4000 # multiply the rate by `factor` after this many optimizer steps
factor: 0.9
