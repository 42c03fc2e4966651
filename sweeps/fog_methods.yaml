# @package _global_
defaults:
  - override /data: synthetic_fog

hydra:
  sweeper:
    params:
      model: fognet,dark_channel,resnet15,pretrained

sweep:
  title: Other fog methods
  order: 11
  note: The paper compares with CNN-RNN, RSCM and GSLSNet. These are other baselines.
  metrics: [test/precision, test/recall, test_real/precision, test_real/recall]
  paper:
    model=fognet: [97.6, 94.4]
  findings:
    - claim: FogNet is ahead of other methods on synthetic fog
      better: model=fognet
    - claim: FogNet is ahead of other methods on real fog
      better: model=fognet
      set: test_real
