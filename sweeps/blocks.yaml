# @package _global_
defaults:
  - override /data: synthetic_fog

hydra:
  sweeper:
    params:
      data.blocks: 1,4,9,16

sweep:
  title: Fog blocks
  order: 8
  metrics: [test/precision, test/recall, test_real/precision, test_real/recall, test_partial/precision, test_partial/recall]
  paper:
    data.blocks=9: [97.6, 94.4]
  findings:
    - claim: Nine blocks are best on synthetic fog
      better: data.blocks=9
      than: [data.blocks=4, data.blocks=16]
    - claim: Sixteen blocks are best on real fog
      better: data.blocks=16
      than: [data.blocks=4, data.blocks=9]
      set: test_real
    - claim: Nine blocks beat one on partly fogged frames
      better: data.blocks=9
      than: [data.blocks=1]
      set: test_partial
