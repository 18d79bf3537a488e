"""A basin's glacier from whatever the recipe gives: outlines, a profile, land cover or a fraction."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reconstruct.basins.glacier_tables import WATER_MM_PER_ICE_M, read_mass_balance, read_profile
from reconstruct.basins.glaciers import IceCover, from_profile, ice_on_highest_ground, sliced
from reconstruct.basins.inventory import Inventories
from reconstruct.basins.rows import BasinRow
from reconstruct.basins.settings import GlacierSettings
from reconstruct.basins.terrain import Terrain, mosaics
from reconstruct.core.basin import Glacier
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.source import Files
from reconstruct.io.kinds import is_vector
from reconstruct.io.messages import file_name
from reconstruct.io.shapes import Bounds

if TYPE_CHECKING:
    from reconstruct.io.dem import Mosaic


class IceReader:
    """A reader of the ice of one basin after another. `alone` says that the recipe has a single basin."""

    def __init__(
        self, settings: GlacierSettings | None, region: list[Bounds], alone: bool, findings: Findings
    ) -> None:
        self._settings, self._alone, self._findings = settings, alone, findings
        self._inventories = Inventories(region)
        self._thickness = mosaics(settings.thickness) if settings and settings.thickness else None

    def place(
        self, row: BasinRow, area_km2: float, terrain: Terrain, band: np.ndarray, mapped: np.ndarray
    ) -> IceCover:
        """Place a basin's ice on its ground. `mapped` is the land cover's ice."""
        settings, year = self._settings, row.figures.get("glacier_year")
        if settings and self._has(settings, row.id, "glacier outlines"):
            year = settings.year or year
            read = self._outlined if is_vector(settings.paths(row.id)[0]) else self._profiled
            ice, glacier = read(settings, row, area_km2, terrain, band)
        else:
            fraction = row.figures.get("glacier_frac")
            ice = mapped if fraction is None else ice_on_highest_ground(terrain, fraction)
            glacier = sliced(terrain, band, ice, area_km2)
        if glacier is None:
            return IceCover(ice)
        glacier = replace(glacier, year=int(year) if year else glacier.year)
        if glacier.year is None:
            self._findings.note(
                "the year of the glacier areas is unknown; set `glaciers.year` or glacier_year"
            )
        return IceCover(ice, self._with_history(glacier, settings, row) if settings else glacier)

    def _has(self, files: Files, basin: str, what: str) -> bool:
        """Tell whether a basin has files of some kind. Some may lack their own, but not all."""
        # Files that all basins share are missed by their readers, if they are not there.
        if not files.per_basin or files.has(basin):
            return True
        files.paths()
        self._findings.note(f"it has no {what}: no file matches {file_name(files.file)!r}", basin)
        return False

    def _profiled(
        self, settings: GlacierSettings, row: BasinRow, area_km2: float, terrain: Terrain, band: np.ndarray
    ) -> IceCover:
        if settings.thickness:
            raise InputError("`thickness` needs glacier outlines; in a profile, give a column WE instead")
        alone = self._alone or settings.per_basin
        profile = pd.concat([read_profile(path, row.id, area_km2, alone) for path in settings.paths(row.id)])
        if profile.empty:
            return IceCover(np.zeros(len(band)))
        return from_profile(profile.sort_values("elevation_m"), terrain, band, area_km2)

    def _outlined(
        self, settings: GlacierSettings, row: BasinRow, area_km2: float, terrain: Terrain, band: np.ndarray
    ) -> IceCover:
        if row.shape is None:
            raise InputError("glacier outlines need a basin outline; add one, or give a column glacier_frac")
        clipped = self._inventories.clip(settings, row.id, row.shape)
        if clipped is None:
            return IceCover(np.zeros(len(band)))
        ice = terrain.share_under(clipped.shape)
        if not ice.any():
            ice = ice_on_highest_ground(terrain, clipped.area_km2 / area_km2)
        # Cells that the DEM lacks must not change the area of the ice.
        ice = np.minimum(ice * clipped.area_km2 / area_km2 / (ice @ terrain.share), 1)
        water = None
        if settings.thickness and self._thickness and self._has(settings.thickness, row.id, "ice thickness"):
            water = _water_mm(self._thickness(row.id), terrain)
        glacier = sliced(terrain, band, ice, area_km2, water)
        glacier = glacier and replace(glacier, year=clipped.year, body_area_km2=clipped.body_area_km2)
        return IceCover(ice, glacier)

    def _with_history(self, glacier: Glacier, settings: GlacierSettings, row: BasinRow) -> Glacier:
        areas: dict[int, float] = {}
        balances: dict[int, float] = {}
        for year, files in sorted(settings.other_years.items()):
            if row.shape is None:
                raise InputError("`other_years` needs a basin outline; add one, or remove it")
            if self._has(files, row.id, f"glacier outlines of {year}"):
                # An inventory that shows no ice here may simply not reach this basin.
                clipped = self._inventories.clip(files, row.id, row.shape)
                areas |= {year: clipped.area_km2} if clipped else {}
        if settings.mass_balance and self._has(settings.mass_balance, row.id, "measured mass balance"):
            balances = read_mass_balance(settings.mass_balance, row.id, self._alone)
        return replace(glacier, other_areas_km2=areas, mass_balance_mm=balances)


def _water_mm(thickness: "Mosaic", terrain: Terrain) -> np.ndarray:
    if terrain.raster is None:
        raise InputError("`thickness` needs a `dem`; add one, or remove it")
    metres = thickness.read_onto(terrain.raster, average=True).ravel()[terrain.cells]
    if (metres > 5000).any():
        raise InputError(f"{thickness.name}: its ice is over 5,000 thick; give metres, and declare nodata")
    return np.where(metres > 0, metres * WATER_MM_PER_ICE_M, np.nan)
