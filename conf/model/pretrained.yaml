# MobileNetV3 with ImageNet weights, which the first use downloads from huggingface.co.
defaults: [timm, _self_]

pretrained: true
frozen_stages: 2
