"""The weight of every cell in every band, and the lapse from the cell's elevation to the band's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import shapely

from reconstruct.basins.bands import has_elevation
from reconstruct.basins.terrain import Terrain, terrain_from_dem
from reconstruct.core.basin import LAPSE_DEGC_PER_M, Basin
from reconstruct.core.errors import Findings
from reconstruct.core.source import Source
from reconstruct.forcing import orography
from reconstruct.forcing.overlap import Overlap, band_shares, overlap
from reconstruct.forcing.sources import NamedSource
from reconstruct.io.grids.geometry import Grid
from reconstruct.io.grids.variables import FileVariable
from reconstruct.io.shapes import KM_PER_DEGREE

if TYPE_CHECKING:
    from reconstruct.io.dem import Mosaic


@dataclass(frozen=True, eq=False)
class Weights:
    """The weights of one basin on one grid.

    Attributes
    ----------
    cells : (cell, 2)
        Rows and columns.
    share : (mean, cell)
        The share of the basin in each cell: first of the whole, then of each band, if these are wanted.
    name : (cell,)
        A number for each cell that is the same in every file on that grid.
    lapse : (mean, cell)
        What is added to each cell's temperature to carry it to the elevation of each mean.
    """

    cells: np.ndarray
    share: np.ndarray
    name: np.ndarray
    lapse: np.ndarray | float = 0.0

    def without(self, names: np.ndarray) -> Self:
        """Give some cells no weight."""
        return replace(self, share=self.share * ~np.isin(self.name, names))


@dataclass(frozen=True, eq=False)
class WeightMatrix:
    """The weights of many basins on `cells`, as `kernel.weighted_means` takes them, and their first rows."""

    cells: np.ndarray
    first_rows: np.ndarray
    starts: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    shifts: np.ndarray
    least: np.ndarray

    @classmethod
    def stack(
        cls, basins: Sequence[Weights], cells: np.ndarray, places: Sequence[np.ndarray], least: float
    ) -> Self:
        """Put basins below one another. A basin's mean needs the share `least`, and a band's any at all."""
        parts = []
        for basin, place in zip(basins, places, strict=True):
            mean, cell = used = np.nonzero(basin.share)
            needed = np.where(np.arange(len(basin.share)) == 0, least, 1e-12)
            counts = np.bincount(mean, minlength=len(needed))
            lapse = np.broadcast_to(basin.lapse, basin.share.shape)
            parts.append((counts, place[cell], basin.share[used], lapse[used], needed))
        counts, *others = map(np.concatenate, zip(*parts, strict=True))
        first_rows = np.cumsum([0, *(len(basin.share) for basin in basins[:-1])])
        return cls(cells, first_rows, np.append(0, np.cumsum(counts)), *others)

    def means(self, values: np.ndarray, used: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Apply `kernel.weighted_means` to (time, any) values, of which the columns `used` are the cells."""
        from reconstruct.forcing.kernel import weighted_means

        return weighted_means(values, used, self.starts, self.columns, self.weights, self.shifts, self.least)


def outline_of(basin: Basin) -> shapely.Geometry:
    """Return a basin's outline, or else a circle of its area around its position."""
    if basin.geometry is not None:
        return basin.geometry
    circle = shapely.Point(0, 0).buffer(np.sqrt(basin.area_km2 / np.pi) / KM_PER_DEGREE)
    stretch = (1 / max(np.cos(np.radians(basin.lat)), 0.01), 1)
    return shapely.transform(circle, lambda points: points * stretch + (basin.lon, basin.lat))


def series_weights(basin: Basin, named: NamedSource, row: int = 0, stated_m: float | None = None) -> Weights:
    """Weigh a series that stands for a whole basin. Without an elevation, it lies at the basin's mean."""
    weights = Weights(np.array([[row, 0]]), np.ones((1, 1)), np.array([-1]))
    elevation = stated_m if named.source.elevation is None else named.source.elevation
    if not named.variable.lapsed or elevation is None or not has_elevation(basin):
        return weights
    if isinstance(elevation, Source):
        elevation = orography.source_means(elevation, basin, np.array([outline_of(basin)])).item()
    return replace(weights, lapse=LAPSE_DEGC_PER_M * (basin.elevation_m - elevation))


class BasinWeigher:
    """Weighs one basin on any number of grids, reading its DEM and cutting each grid only once."""

    def __init__(self, basin: Basin, dem: "Callable[[str], Mosaic] | None", findings: Findings) -> None:
        self._basin, self._findings = basin, findings
        self._dem = dem if basin.geometry is not None else None
        self._overlaps: dict[Grid, Overlap] = {}
        self._bands: dict[Grid, np.ndarray] = {}
        self._heights: dict[object, np.ndarray] = {}

    def weigh(self, grid: Grid, variable: FileVariable, named: NamedSource, banded: bool) -> Weights:
        """Weigh the basin, and its bands too if the variable is `banded`."""
        basin = self._basin
        if grid not in self._overlaps:
            self._overlaps[grid] = self._cut(grid)
        cells, pieces, share = self._overlaps[grid]
        share, mean_m = share[None], np.array([basin.elevation_m])
        if banded and self._terrain:
            if grid not in self._bands:
                self._bands[grid] = band_shares(pieces, self._terrain, basin.bands.edges_m)
            share, mean_m = np.vstack([share, self._bands[grid]]), np.append(mean_m, basin.bands.elevation_m)
        corners = np.round(shapely.bounds(cells.outline) * 1000).astype(np.int64)
        weights = Weights(cells.index, share, corners @ (2**45, 2**30, 2**15, 1))
        if not named.variable.lapsed or not has_elevation(basin):
            return weights
        key = (grid, named.source.elevation, variable.orography)
        if key not in self._heights:
            self._heights[key] = self._cell_heights(cells.outline, variable, named.source.elevation)
        return replace(weights, lapse=LAPSE_DEGC_PER_M * (mean_m[:, None] - self._heights[key]))

    def _note(self, message: str) -> None:
        self._findings.note(message, self._basin.id)

    def _cut(self, grid: Grid) -> Overlap:
        cut = overlap(grid, outline_of(self._basin))
        if self._basin.geometry is None and not grid.is_point:
            self._note("it has no outline, so grids are averaged over a circle of its area")
        if cut.share.sum() < 0.995:
            covered = f"its coverage by a grid is {cut.share.sum():.0%}, and the mean of that part is used"
            self._note(f"the basin is partly off the grid: {covered}")
        return cut

    @cached_property
    def _terrain(self) -> Terrain | None:
        basin = self._basin
        if self._dem is None or len(basin.bands) == 1:
            return None
        return terrain_from_dem(basin.id, basin.geometry, basin.area_km2, self._dem(basin.id), Findings())

    def _cell_heights(
        self, cells: np.ndarray, variable: FileVariable, given: float | Source | None
    ) -> np.ndarray:
        basin = self._basin
        if isinstance(given, Source):
            heights = orography.source_means(given, basin, cells)
        elif given is None and variable.orography:
            inside = Source(file=variable.path, variable=variable.orography)
            heights = orography.grid_means(variable.path, inside, basin, cells)
        else:
            heights = np.full(len(cells), np.nan if given is None else given)
        if (unknown := np.isnan(heights)).any() and self._dem:
            dem, area = self._dem(basin.id), shapely.union_all(cells[unknown])
            heights[unknown] = orography.dem_means(dem, cells[unknown])
            if dem.share_of(area) < 0.5:
                self._note(
                    "the DEM covers under half of its temperature cells, so their elevations are uncertain; "
                    "extend the DEM, or give the grid's orography as `elevation`"
                )
        return np.where(np.isnan(heights), basin.elevation_m, heights)
