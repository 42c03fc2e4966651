_target_: roadweather.nets.zoo.TorchvisionNet
name: googlenet
dropout: 0.2
