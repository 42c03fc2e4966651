# A Bayesian search for W&B's agent, not for `-m`:
#   wandb sweep sweeps/wandb_search.yaml
#   wandb agent SWEEP_ID
program: src/train.py
project: roadweather
method: bayes
metric: {name: val/accuracy, goal: maximize}
early_terminate: {type: hyperband, min_iter: 3}
parameters:
  optimizer.lr: {distribution: log_uniform_values, min: 0.0001, max: 0.01}
  optimizer.weight_decay: {distribution: log_uniform_values, min: 0.001, max: 0.3}
  model.dropout: {distribution: uniform, min: 0.0, max: 0.8}
command: ["${env}", "${interpreter}", "${program}", recipe=one_cycle, "${args_no_hyphens}"]
