# @package _global_
hydra:
  sweeper:
    params:
      model: resnet15,resnet34,googlenet,alexnet,resnet50,vgg16

sweep:
  title: Other networks
  order: 7
  note: ResNet50 is the standard one with 23.5 M parameters; the paper's has 45.7 M.
  paper:
    model=resnet15: [96.03]
    model=resnet50: [85.76]
  findings:
    - claim: ResNet15 beats the larger networks
      better: model=resnet15
