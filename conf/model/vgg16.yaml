_target_: roadweather.nets.zoo.TorchvisionNet
name: vgg16
dropout: 0.5
