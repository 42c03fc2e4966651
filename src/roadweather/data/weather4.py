"""WeatherDataset-4 or its open stand-in: `data=weather4`."""

from roadweather.data.folder import FolderDataModule
from roadweather.data.settings import Weather4Settings


class Weather4DataModule(FolderDataModule):
    """The four classes as the ResNet15 paper takes them, by default from `data/weather4`."""

    settings_type = Weather4Settings
