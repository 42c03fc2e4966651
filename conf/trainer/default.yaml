# Arguments of Lightning's Trainer. Add any other with +trainer.NAME=VALUE.
max_epochs: 100
min_epochs: null
max_steps: null
max_time: null
accelerator: auto
strategy: auto
devices: 1
num_nodes: 1
precision: null # null: mixed precision where the hardware has it
accumulate_grad_batches: 1
gradient_clip_val: null
limit_train_batches: null
limit_val_batches: null
check_val_every_n_epoch: 1
num_sanity_val_steps: 0
log_every_n_steps: null # null: 50, or the steps of an epoch if they are fewer
fast_dev_run: false
deterministic: null
benchmark: null
profiler: null
enable_progress_bar: true
enable_model_summary: false
