# What `roadweather reproduce` runs: sweep -> [minutes on two cores, overrides].
smoke:
  headline: [0.2, experiment=weather_smoke]
  depth: [0.1, experiment=weather_smoke]
  dropout: [0.2, experiment=weather_smoke]
  pooling: [0.2, experiment=weather_smoke]
  augmentation: [0.1, experiment=weather_smoke model=resnet15]
  shortcuts: [0.1, experiment=weather_smoke]
  networks: [0.1, "experiment=weather_smoke model=resnet15,googlenet"]
  blocks: [0.2, experiment=fog_smoke]
  fog_dropout: [0.1, experiment=fog_smoke]
  fog_depth: [0.1, experiment=fog_smoke]
  fog_methods: [0.1, "experiment=fog_smoke model=fognet,dark_channel,resnet15,timm"]
cpu:
  headline: [2, "experiment=weather_cpu seed=0,1,2"]
  depth: [7, "experiment=weather_cpu seed=0,1,2"]
  dropout: [7, "experiment=weather_cpu seed=0,1,2 model.dropout=0.2,0.4,0.6,0.8"]
  pooling: [5, experiment=weather_cpu]
  augmentation: [1, experiment=weather_cpu model=resnet15]
  shortcuts: [1, experiment=weather_cpu]
  blocks: [24, "experiment=fog_cpu seed=0,1,2"]
  fog_dropout: [2, experiment=fog_cpu]
  fog_depth: [4, experiment=fog_cpu]
  fog_methods: [2, experiment=fog_cpu]
  networks: [3, experiment=timing_cpu]
paper: # no estimates: it is meant for a GPU
  headline: &paper [null, "profile=paper seed=0,1,2"]
  depth: *paper
  dropout: *paper
  pooling: *paper
  augmentation: *paper
  shortcuts: *paper
  networks: *paper
  blocks: *paper
  fog_dropout: *paper
  fog_depth: *paper
  fog_methods: *paper
