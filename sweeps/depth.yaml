# @package _global_
hydra:
  sweeper:
    params:
      model: resnet9,resnet12,resnet15,resnet18

sweep:
  title: Depth
  order: 2
  note: Depth also changes the size of the FC layer, so the shallowest network has the most parameters.
  paper:
    model=resnet15: [96.03]
  findings:
    - claim: Accuracy rises with depth up to ResNet15
      better: model=resnet15
      than: [model=resnet9, model=resnet12]
    - claim: ResNet18 is below ResNet15
      better: model=resnet15
      than: [model=resnet18]
