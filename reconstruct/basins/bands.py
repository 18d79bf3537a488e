"""Elevation bands, and the response units within them."""

import numpy as np

from reconstruct.basins.terrain import Terrain
from reconstruct.core.basin import ASPECTS, COVERS, Bands, Basin

#: The elevation of a basin about whose height nothing is known.
NOMINAL_ELEVATION_M = 0.0


def has_elevation(basin: Basin) -> bool:
    """Tell whether a basin's elevation is known, so that temperature can be carried to it."""
    return bool((basin.bands.edges_m != NOMINAL_ELEVATION_M).any())


def band_index(elevation_m: np.ndarray, band_m: float) -> np.ndarray:
    """Number the bands that hold ground, from the lowest up. Their edges are multiples of `band_m`.

    >>> band_index(np.array([-20.0, 499.0, 2000.0]), 500).tolist()
    [0, 1, 2]
    """
    level = np.floor(elevation_m / band_m).astype(int)
    level -= level.min()
    return (np.cumsum(np.bincount(level) > 0) - 1)[level]


def build_bands(
    terrain: Terrain, band: np.ndarray, band_m: float, ice: np.ndarray, bare: np.ndarray
) -> Bands:
    """Sum patches into bands. `ice` is the share of each patch, and `bare` that of its ice-free part."""
    count = band.max() + 1
    cover = {"glacier": ice, "bare": (1 - ice) * bare, "vegetated": (1 - ice) * (1 - bare)}
    unit = band * len(ASPECTS) + terrain.aspect
    shares = [np.bincount(unit, terrain.share * cover[name], count * len(ASPECTS)) for name in COVERS]
    mean = np.bincount(band, terrain.share * terrain.elevation_m) / np.bincount(band, terrain.share)
    floor = np.empty(count)
    floor[band] = np.floor(terrain.elevation_m / band_m) * band_m
    edges = (floor[:, None] + [0, band_m]).clip(terrain.elevation_m.min(), terrain.elevation_m.max())
    return Bands(mean, edges, np.stack([share.reshape(count, -1) for share in shares], axis=1))
