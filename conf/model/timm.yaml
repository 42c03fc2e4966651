_target_: roadweather.nets.zoo.TimmNet
name: mobilenetv3_large_100.ra_in1k
pretrained: ${either:${pretrained},false}
dropout: 0.2
frozen_stages: 0
