_target_: roadweather.nets.zoo.TorchvisionNet
name: alexnet
dropout: 0.5
