_target_: torch.optim.SGD
lr: 0.001
momentum: 0.9
weight_decay: 0.0002
fused: null # null: wherever that is safe
