name: wandb
project: roadweather
entity: null
mode: null # null: online with a key, offline without one
