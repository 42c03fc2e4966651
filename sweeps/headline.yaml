# @package _global_
sweep:
  title: ResNet15
  order: 1
  metrics: [test/accuracy, test/recall_foggy, test/recall_rainy, test/recall_snowy, test/recall_sunny]
  paper:
    "": [96.03, 96.38, 97.25, 94.65, 95.08]
