_target_: roadweather.nets.zoo.TorchvisionNet
name: resnet50
dropout: 0.0
