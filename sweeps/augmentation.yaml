# @package _global_
hydra:
  sweeper:
    params:
      model: resnet15,resnet50
      data.augment: true,false

sweep:
  title: Augmentation
  order: 5
  paper:
    model=resnet15 data.augment=True: [96.03]
    model=resnet15 data.augment=False: [80.57]
    model=resnet50 data.augment=True: [85.76]
    model=resnet50 data.augment=False: [75.38]
  findings:
    - claim: Augmentation helps ResNet15
      better: model=resnet15 data.augment=True
      than: [model=resnet15 data.augment=False]
    - claim: Augmentation helps ResNet50
      better: model=resnet50 data.augment=True
      than: [model=resnet50 data.augment=False]
