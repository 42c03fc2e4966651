_target_: torch.optim.AdamW
lr: 0.001
weight_decay: 0.05
fused: null # null: wherever that is safe
