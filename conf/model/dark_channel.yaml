_target_: roadweather.nets.dark_channel.DarkChannel
