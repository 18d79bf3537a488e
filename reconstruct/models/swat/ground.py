"""Slopes and land uses of a basin's elevation bands, from its DEM and land cover."""

from collections.abc import Mapping, Sequence

import numpy as np

from reconstruct.basins.settings import LandCoverSettings
from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings
from reconstruct.core.source import Files

#: Each product's classes of forest, crops and built-up land. Other vegetation counts as grass.
_LEGENDS = {
    "worldcover": ((10, 95), (40,), (50,)),
    "copernicus": (range(111, 127), (40,), (50,)),
    "corine": (
        (311, 312, 313, 324, 23, 24, 25, 29),
        (*range(211, 224), *range(241, 245), *range(12, 18), *range(19, 23)),
        (*range(111, 125), *range(1, 7)),
    ),
    "esa-cci": ((*range(50, 101), 160, 170), (10, 11, 12, 20, 30), (190,)),
    "igbp": ((1, 2, 3, 4, 5, 8), (12, 14), (13,)),
}
_MAPPED = ("forest", "crops", "urban")


def survey(
    basin: Basin,
    dem: Files | None,
    land_cover: LandCoverSettings | None,
    classes: Mapping[str, Sequence[str]],
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Return each band's mean slope (m/m), and each land use's share of the basin in each band.

    Without a DEM, the slope is 3.5 times the relief over the root of the area, within 0.02 to 0.6.
    """
    bands = basin.bands
    vegetated, bare, ice = bands.unit_fraction.sum(axis=2).T
    estimate = np.ptp(bands.edges_m) * 3.5 / np.sqrt(1e6 * basin.area_km2)
    slope = np.full(len(bands), np.clip(estimate, 0.02, 0.6))
    mapped = dict.fromkeys(_MAPPED, np.zeros(len(bands)))
    if dem is not None and basin.geometry is not None:
        from reconstruct.basins.land_cover import cover_shares
        from reconstruct.basins.terrain import mosaics, terrain_from_dem

        # Loading the basin has already reported what there is to say about these files.
        notes = Findings()
        terrain = terrain_from_dem(basin.id, basin.geometry, basin.area_km2, mosaics(dem)(basin.id), notes)
        band = np.maximum(np.searchsorted(bands.edges_m[:, 0], terrain.elevation_m, "right") - 1, 0)

        def by_band(values: np.ndarray) -> np.ndarray:
            return np.bincount(band, terrain.share * values, len(bands))

        if terrain.raster is not None:
            steepness = np.hypot(*terrain.raster.gradient()).ravel()[terrain.cells]
            known = by_band(np.isfinite(steepness))
            slope = np.divide(by_band(np.nan_to_num(steepness)), known, out=slope, where=known > 0)
        if land_cover is not None:
            legend = land_cover.legend or ("worldcover" if land_cover.bare is None else None)
            usual = dict(zip(_MAPPED, _LEGENDS[legend], strict=True)) if legend else {}
            for use in _MAPPED:
                codes = tuple(map(str, classes.get(use, (use, *usual.get(use, ())))))
                only = land_cover.model_copy(update={"bare": codes, "glacier": ()})
                mapped[use] = by_band(cover_shares(basin.id, basin.geometry, terrain, only, notes)[0])
    forest = np.minimum(mapped["forest"], vegetated)
    crops, urban = np.minimum(mapped["crops"], vegetated - forest), np.minimum(mapped["urban"], bare)
    uses = {"forest": forest, "grass": vegetated - forest - crops, "crops": crops, "urban": urban}
    return slope, uses | {"bare": bare - urban, "ice": ice}
