# Any classes, from class folders (split or not) or a label table.
defaults: [shared/photos, _self_]

_target_: roadweather.FolderDataModule
image_size: 224
heads: null # the columns of a label table to learn; a column of numbers is a quantity
classes: null # of the first head; null: those of the training photos
group_level: null # the folder level, from 1, that names the camera
balance: true # show each class equally often
fog_twins: 0.0 # chance that a sunny photo is fogged and shown as foggy
backdrops: 0.0 # chance that a rainy or sunny photo gets the upper part of one of the other class
