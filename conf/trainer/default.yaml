# Arguments of Lightning's Trainer. Those not listed can be set too.
max_epochs: 100
max_steps: null
accelerator: auto
devices: 1
num_nodes: 1
precision: null # null: mixed precision where the hardware has it
check_val_every_n_epoch: 1
num_sanity_val_steps: 0
enable_progress_bar: true
enable_model_summary: false
