# What `roadweather reproduce` runs: sweep -> [minutes on two cores, overrides].
shared:
  weather_smoke: >-
    profile=smoke data.demo=true data.scenes=10 data.frame_size=64 data.image_size=64
    data.batch_size=8 trainer.max_epochs=1 trainer.limit_train_batches=2
  fog_smoke: >-
    profile=smoke data.demo=true data.scenes=10 data.frame_size=64 data.block_size=16
    data.batch_size=8 trainer.max_epochs=1 trainer.limit_train_batches=2
  weather_cpu: profile=cpu recipe=one_cycle exact_scores=false trainer.check_val_every_n_epoch=2
  fog_cpu: >-
    profile=cpu exact_scores=false data.score_limit=200 trainer.max_steps=150
    trainer.check_val_every_n_epoch=50
  timing_cpu: >- # a few steps at the paper's size, for the cost table
    profile=cpu timed_only=true data.score_limit=40 trainer.max_epochs=2
    trainer.limit_train_batches=2 trainer.check_val_every_n_epoch=50
smoke:
  headline: [0.2, "{weather_smoke}"]
  depth: [0.1, "{weather_smoke}"]
  dropout: [0.2, "{weather_smoke}"]
  pooling: [0.2, "{weather_smoke}"]
  augmentation: [0.1, "{weather_smoke} model=resnet15"]
  shortcuts: [0.1, "{weather_smoke}"]
  networks: [0.1, "{weather_smoke} model=resnet15,googlenet"]
  blocks: [0.2, "{fog_smoke}"]
  fog_dropout: [0.1, "{fog_smoke}"]
  fog_depth: [0.1, "{fog_smoke}"]
  fog_methods: [0.1, "{fog_smoke} model=fognet,dark_channel,resnet15,timm"]
cpu:
  headline: [2, "{weather_cpu} seed=0,1,2"]
  depth: [7, "{weather_cpu} seed=0,1,2"]
  dropout: [7, "{weather_cpu} seed=0,1,2 model.dropout=0.2,0.4,0.6,0.8"]
  pooling: [5, "{weather_cpu}"]
  augmentation: [1, "{weather_cpu} model=resnet15"]
  shortcuts: [1, "{weather_cpu}"]
  blocks: [24, "{fog_cpu} seed=0,1,2"]
  fog_dropout: [2, "{fog_cpu}"]
  fog_depth: [4, "{fog_cpu}"]
  fog_methods: [2, "{fog_cpu}"]
  networks: [3, "{timing_cpu}"]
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
