# @package _global_
hydra:
  sweeper:
    params:
      model.pool: max,avg
      model.head: fc,max,avg

sweep:
  title: Pooling and head
  order: 4
  paper:
    model.pool=max model.head=fc: [96.03]
  findings:
    - claim: Max pooling with FC-512 is best
      better: model.pool=max model.head=fc
