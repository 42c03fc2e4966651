# MobileNetV3 with ImageNet weights, which the first use downloads from huggingface.co.
defaults: [timm, _self_]

pretrained: ${either:${pretrained},true}
frozen_stages: ${if:${.pretrained},2,0}
