# The stand-in's photos and cameras with labels for all heads of `road`, and generated conditions.
defaults: [cameras, _self_]

root: ${oc.env:ROADWEATHER_DATA,data}
name: open stand-in (road)
stand_in: true
commercial_only: true
