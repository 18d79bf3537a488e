"""The weight of every cell in every band, and the lapse from the cell's elevation to the band's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import shapely

from reconstruct.basins.bands import has_elevation
from reconstruct.basins.terrain import Terrain, terrain_from_dem
from reconstruct.core.basin import LAPSE_DEGC_PER_M, Basin
from reconstruct.core.errors import Findings
from reconstruct.core.source import Source
from reconstruct.forcing import orography
from reconstruct.forcing.overlap import Overlap, band_shares, circle, overlap
from reconstruct.io.grids.geometry import Grid
from reconstruct.io.grids.layers import Layer

if TYPE_CHECKING:
    from reconstruct.io.dem import Mosaic


@dataclass(frozen=True, eq=False)
class Weights:
    """One basin on one grid.

    Attributes
    ----------
    row, column : (cell,)
    share : (mean, cell)
        The share of the basin in each cell: first of the whole, then of each band, if these are wanted.
    name : (cell,)
        A number for each cell that is the same in every file on that grid.
    mean_m : (mean,), cell_m : (cell,)
        The elevations to and from which temperature is carried, or None if it is not.
    """

    row: np.ndarray
    column: np.ndarray
    share: np.ndarray
    name: np.ndarray
    mean_m: np.ndarray | None = None
    cell_m: np.ndarray | None = None

    def shifts(self) -> np.ndarray:
        """What is added to each cell's temperature, (mean, cell)."""
        if self.mean_m is None or self.cell_m is None:
            return np.zeros(self.share.shape)
        return LAPSE_DEGC_PER_M * (self.mean_m[:, None] - self.cell_m)

    def without(self, names: np.ndarray) -> Self:
        """Give some cells no weight."""
        return replace(self, share=self.share * ~np.isin(self.name, names))


class Matrix(NamedTuple):
    """The weights of many basins as the arguments of `kernel.weighted_means`."""

    starts: np.ndarray
    cells: np.ndarray
    weights: np.ndarray
    shifts: np.ndarray
    least: np.ndarray


def stack(weights: Sequence[Weights], places: Sequence[np.ndarray], least: float) -> Matrix:
    """Put basins below one another. A basin's mean needs the share `least`, and a band's any at all."""
    parts = []
    for one, place in zip(weights, places, strict=True):
        mean, cell = np.nonzero(one.share)
        needed = np.where(np.arange(len(one.share)) == 0, least, 1e-12)
        counts = np.bincount(mean, minlength=len(one.share))
        parts.append((counts, place[cell], one.share[mean, cell], one.shifts()[mean, cell], needed))
    counts, *others = (np.concatenate(column) for column in zip(*parts, strict=True))
    return Matrix(np.append(0, np.cumsum(counts)), *others)


def outline_of(basin: Basin) -> shapely.Geometry:
    return basin.geometry if basin.geometry is not None else circle(basin.lon, basin.lat, basin.area_km2)


def series_weights(
    basin: Basin, source: Source, row: int, *, lapsed: bool, stated_m: float | None = None
) -> Weights:
    """Weigh a series that stands for a whole basin. Without an elevation, it lies at the basin's mean."""
    weights = Weights(np.array([row]), np.zeros(1, int), np.ones((1, 1)), np.array([-1]))
    elevation = stated_m if source.elevation is None else source.elevation
    if not lapsed or elevation is None or not has_elevation(basin):
        return weights
    if isinstance(elevation, Source):
        outlines = np.array([outline_of(basin)])
        elevation = orography.source_means(elevation, basin.id, outlines, basin.elevation_m).item()
    return replace(weights, mean_m=np.array([basin.elevation_m]), cell_m=np.array([elevation]))


class Surveyor:
    """Weighs one basin on any number of grids, reading its DEM and cutting each grid only once."""

    def __init__(self, basin: Basin, dem: "Callable[[str], Mosaic] | None", findings: Findings) -> None:
        self._basin, self._findings = basin, findings
        self._dem = dem if basin.geometry is not None else None
        self._overlaps: dict[str, Overlap] = {}
        self._bands: dict[str, np.ndarray] = {}
        self._heights: dict[object, np.ndarray] = {}

    @cached_property
    def _terrain(self) -> Terrain | None:
        basin = self._basin
        if self._dem is None or len(basin.bands) == 1:
            return None
        return terrain_from_dem(basin.id, basin.geometry, basin.area_km2, self._dem(basin.id), Findings())

    def weigh(self, grid: Grid, layer: Layer, source: Source, *, banded: bool, lapsed: bool) -> Weights:
        basin, found = self._basin, self._overlap(grid)
        share, mean_m = found.share[None], np.array([basin.elevation_m])
        if banded and self._terrain:
            if grid.key not in self._bands:
                self._bands[grid.key] = band_shares(found.pieces, self._terrain, basin.bands.edges_m)
            share, mean_m = (
                np.vstack([share, self._bands[grid.key]]),
                np.append(mean_m, basin.bands.elevation_m),
            )
        corners = np.round(shapely.bounds(found.cells.outline) * 1000).astype(np.int64)
        weights = Weights(found.cells.row, found.cells.column, share, corners @ (2**45, 2**30, 2**15, 1))
        if not lapsed or not has_elevation(basin):
            return weights
        key = (grid.key, source.elevation, layer.orography)
        if key not in self._heights:
            self._heights[key] = self._cell_heights(found, layer, source)
        return replace(weights, mean_m=mean_m, cell_m=self._heights[key])

    def _overlap(self, grid: Grid) -> Overlap:
        basin = self._basin
        if grid.key not in self._overlaps:
            found = self._overlaps[grid.key] = overlap(grid, outline_of(basin))
            if basin.geometry is None and not grid.is_point:
                self._findings.note(
                    "it has no outline, so grids are averaged over a circle of its area", basin.id
                )
            if found.share.sum() < 0.995:
                covered = (
                    f"its coverage by a grid is {found.share.sum():.0%}, and the mean of that part is used"
                )
                self._findings.note(f"the basin is partly off the grid: {covered}", basin.id)
        return self._overlaps[grid.key]

    def _cell_heights(self, found: Overlap, layer: Layer, source: Source) -> np.ndarray:
        basin, outlines = self._basin, found.cells.outline
        if isinstance(source.elevation, Source):
            heights = orography.source_means(source.elevation, basin.id, outlines, basin.elevation_m)
        elif source.elevation is not None:
            heights = np.full(len(outlines), source.elevation)
        elif layer.orography:
            heights = orography.grid_means(layer.path, layer.orography, None, outlines, basin.elevation_m)
        else:
            heights = np.full(len(outlines), np.nan)
        if np.isnan(heights).any() and self._dem:
            unknown = np.isnan(heights)
            dem, cells = self._dem(basin.id), shapely.union_all(outlines[unknown])
            heights[unknown] = orography.dem_means(dem, outlines[unknown])
            if cells.intersection(dem.extent).area < cells.area / 2:
                self._findings.note(
                    "the DEM covers under half of its temperature cells, so their elevations are uncertain; "
                    "extend the DEM, or give the grid's orography as `elevation`",
                    basin.id,
                )
        return np.where(np.isnan(heights), basin.elevation_m, heights)
