defaults: [fognet, _self_]

deep: true
