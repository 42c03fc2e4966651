# WeatherDataset-4 or its open stand-in.
defaults: [folder, _self_]

_target_: roadweather.Weather4DataModule
root: ${oc.env:ROADWEATHER_DATA,data}/weather4
classes: [foggy, rainy, snowy, sunny]
balance: false
