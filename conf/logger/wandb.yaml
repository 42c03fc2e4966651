_target_: roadweather.runs.tracking.wandb_logger
project: roadweather
entity: null
mode: null # null: online with a key, offline without one
