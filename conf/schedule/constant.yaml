_target_: roadweather.training.schedules.constant
