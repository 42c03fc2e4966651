"""roadweather with a plain Lightning Trainer: your network, your callbacks, your photos.

Run it as `python examples/notebook.py PHOTOS`, where PHOTOS has a folder for each class, or without
an argument on generated scenes. Editors such as VS Code open the `# %%` marks as notebook cells.
"""

# %% Photos in class folders. Validation and test photos are set aside for you.
import sys

from pytorch_lightning import Trainer, seed_everything
from pytorch_lightning.callbacks import EarlyStopping, ModelCheckpoint
from torch import nn

from roadweather import FolderDataModule, Predictor, WeatherModule

seed_everything(0)
source = {"root": sys.argv[1]} if len(sys.argv) == 2 else {"demo": True, "scenes": 40}
data = FolderDataModule(**source, image_size=64, batch_size=16)

# %% Any network from images (n, 3, 64, 64) to logits (n, classes).
network = nn.Sequential(
    *(nn.Conv2d(3, 16, 5, stride=2), nn.BatchNorm2d(16), nn.ReLU()),
    *(nn.Conv2d(16, 32, 3, stride=2), nn.BatchNorm2d(32), nn.ReLU()),
    *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, len(data.classes))),
)
module = WeatherModule(network, classes=data.classes, lr=0.01)

# %% Train, and test the weights that validated best.
best = ModelCheckpoint(monitor="val/accuracy", mode="max")
callbacks = [best, EarlyStopping("val/loss", patience=5)]
trainer = Trainer(
    max_epochs=12, callbacks=callbacks, log_every_n_steps=5, default_root_dir="outputs"
)
trainer.fit(module, data)
trainer.test(module, data, ckpt_path="best")

# %% One file, which predicts without torch and without this network's code.
model = module.export("outputs/notebook.onnx")
photo = data.partition.scored["test"][0].photo
print(photo.label, "is called", Predictor(model).predict(photo.path).caption)
