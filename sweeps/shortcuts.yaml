# @package _global_
hydra:
  sweeper:
    params:
      model: resnet15,cnn15

sweep:
  title: Shortcuts
  order: 6
  paper:
    model=resnet15: [96.03]
    model=cnn15: [79.35]
  findings:
    - claim: Shortcuts help
      better: model=resnet15
