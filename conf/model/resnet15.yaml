_target_: roadweather.nets.resnet.ResNet
blocks: 4
shortcuts: true
pool: max # after the stem: max or avg
head: fc # before the softmax: fc (FC-512), max or avg
dropout: 0.2
