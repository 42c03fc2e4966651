# @package _global_
hydra:
  sweeper:
    params:
      model.dropout: 0.2,0.3,0.4,0.5,0.6,0.7,0.8

sweep:
  title: Dropout
  order: 3
  paper:
    model.dropout=0.2: [96.03]
  findings:
    - claim: A dropout of 0.2 is best
      better: model.dropout=0.2
