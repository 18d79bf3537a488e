"""The invented region's land cover and soils."""

from pathlib import Path

import numpy as np

from reconstruct.core.seeds import generator
from reconstruct.example.region import ICE_ABOVE_M, Region

_FOREST, _GRASS, _CROPS, _BARE, _ICE = 10, 30, 40, 60, 70

SOILS = """\
# Invented soils. Each row is a layer, and depth_mm is its bottom.
soil,land_use,group,depth_mm,bulk_density_g_cm3,available_water,conductivity_mm_h,clay_percent
brown earth,forest,B,250,1.1,0.19,55,16
brown earth,forest,B,1100,1.4,0.14,20,21
silt loam,crops,C,300,1.3,0.2,12,22
silt loam,crops,C,1400,1.45,0.17,6,27
meadow,,B,200,1.2,0.16,35,14
meadow,,B,700,1.5,0.1,18,15
scree,bare,A,400,1.7,0.05,120,3
"""


def write(region: Region, folder: Path) -> None:
    """Write ``land_cover.tif``, in belts with ragged edges and WorldCover's classes, and ``soils.csv``."""
    elevation = region.terrain[0]
    ragged = elevation + generator(0, "land cover").normal(0, 120, elevation.shape)
    cover = np.array([_CROPS, _GRASS, _FOREST, _GRASS, _BARE])[np.digitize(ragged, [1100, 1600, 2600, 3500])]
    cover[elevation > ICE_ABOVE_M] = _ICE
    region.write_raster(folder / "land_cover.tif", cover.astype(np.uint8))
    (folder / "soils.csv").write_text(SOILS, "utf-8")
