defaults:
  - _self_
  - data: weather4
  - trainer: default
  - logger: wandb
  - callbacks: none
  - recipe: ${data} # how to train: it chooses the model, optimizer, schedule and loss
  - experiment: null # a name for one choice of data and recipe
  - sweep: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0 # weights, order and augmentation; the split has data.split_seed
resume: null # a run folder to continue, with its own config
init: null # start from a trained model: road, road-large, weather, fog, a run folder or an ONNX file
finetune: false # with init: only the last layer learns, and keeps what it knew; see recipe=finetune
max_drift: 1.0 # how far that may move the answers on the model's own training photos, in logits
pretrained: null # true: model=timm downloads its weights from huggingface.co; null: as the model says
teacher:
  name: null # a trained model, as for init; or a backbone: a timm name, SigLIP's OWNER/NAME or folder
  weight: 0.5 # its share of each training label
  features: 0.0 # the weight of a second loss, for predicting its features
  blends: 0.0 # for a trained model: blends of two frames that join each batch, as a share of it
calibration:
  split: val # or val_real, for fog
  fit_threshold: false # also move the thresholds between classes to fit that split
  balanced: [] # the heads in which each class has the same say in that fit, however rare it is
  answered: 0.93 # the share of it that is not marked uncertain
exact_scores: true # final scores in fp32, as the exported model gives them; false: as in training
export: fp32 # weights of model.onnx: fp32, fp16 or null; sweeps export on demand
upload: # to W&B
  photos: false
  checkpoints: false
profile: null # a label for the report
timed_only: false # the report shows this run's cost but not its scores

hydra:
  output_subdir: null # the run folder keeps the resolved config itself
  run:
    dir: ${either:${resume},outputs/runs/${now:%Y-%m-%d_%H-%M-%S}-${hydra.runtime.choices.model}-${unique:}}
  sweep:
    dir: outputs/sweeps/${hydra.job.name}
    subdir: ${job_folder:}
  callbacks:
    plan:
      _target_: roadweather.runs.sweep.SweepPlan
  help:
    template: |
      Train a classifier of road weather or fog: roadweather train [-m] KEY=VALUE ...

      Examples:
        roadweather train data=demo                          generated scenes, no download
        roadweather train model=resnet15 data=weather4       the ResNet15 paper's recipe
        roadweather train model=fognet data=synthetic_fog    the fog paper's recipe
        roadweather train data=folder data.root=photos recipe=fast
        roadweather train data=folder data.root=photos recipe=finetune
        roadweather train --config-dir conf model=mine       your own network, data or callback
        roadweather train resume=outputs/runs/NAME           continue a killed run
        roadweather train -m model.dropout=0.2,0.5 seed=0,1,2
        roadweather train -m sweep=depth                     run it again to continue it

      Groups, chosen with GROUP=NAME:

      $APP_CONFIG_GROUPS
      Keys, set with KEY=VALUE (+trainer.NAME= adds any other argument of Lightning's Trainer):

      $CONFIG
