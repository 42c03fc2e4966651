defaults: [resnet15, _self_]

blocks: 2
