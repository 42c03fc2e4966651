# @package _global_
defaults:
  - override /data: synthetic_fog

hydra:
  sweeper:
    params:
      model: fognet,fognet_deep

sweep:
  title: Fog depth
  order: 10
  metrics: [test/precision, test/recall, test_real/precision, test_real/recall]
  paper:
    model=fognet: [97.6, 94.4]
    model=fognet_deep: [96.1, 93.8]
  findings:
    - claim: The deeper network is worse
      better: model=fognet
