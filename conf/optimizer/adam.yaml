_target_: torch.optim.Adam
lr: 0.0001
weight_decay: 0.0
fused: null # null: wherever that is safe
