defaults: [cross_entropy, _self_]

label_smoothing: 0.1
