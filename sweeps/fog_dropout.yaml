# @package _global_
defaults:
  - override /data: synthetic_fog

hydra:
  sweeper:
    params:
      model.dropout: 0.5,0.0

sweep:
  title: Fog dropout
  order: 9
  metrics: [test/precision, test/recall, test_real/precision, test_real/recall]
  paper:
    model.dropout=0.5: [97.6, 94.4]
  findings:
    - claim: Dropout helps
      better: model.dropout=0.5
