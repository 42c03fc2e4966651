# A short rise to optimizer.lr, then half a cosine down to zero.
_target_: roadweather.training.schedules.one_cycle
