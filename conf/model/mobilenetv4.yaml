# The backbone of `road`, with ImageNet weights from huggingface.co.
defaults: [pretrained, _self_]

name: mobilenetv4_conv_small.e2400_r224_in1k
