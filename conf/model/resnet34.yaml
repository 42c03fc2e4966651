_target_: roadweather.nets.zoo.TorchvisionNet
name: resnet34
dropout: 0.0
