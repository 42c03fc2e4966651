defaults: [resnet15, _self_]

shortcuts: false
