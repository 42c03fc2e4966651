_target_: roadweather.nets.fognet.FogNet
deep: false
dropout: 0.5
