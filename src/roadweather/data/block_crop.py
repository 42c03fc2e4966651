"""Fog over part of the frame, with a label for each block: `data=block_crop`."""

from roadweather.data.settings import BlockCropSettings
from roadweather.data.synthetic_fog import SyntheticFogDataModule


class BlockCropDataModule(SyntheticFogDataModule):
    """All fog comes as banks, and one foggy block makes a foggy frame."""

    settings_type = BlockCropSettings
