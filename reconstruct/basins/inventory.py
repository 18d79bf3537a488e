"""Glacier outlines, such as those of RGI 6 and 7, clipped to basins."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import shapely

from reconstruct.basins.settings import GeoFiles
from reconstruct.core.errors import InputError
from reconstruct.io.messages import file_name
from reconstruct.io.shapes import Bounds, area_km2, polygons_of
from reconstruct.io.tables.names import find_column
from reconstruct.io.vectors import read_vector

RGI_NOMINAL_YEAR = 2000
_DATE_COLUMNS = ("srcdate", "bgndate", "yearacq", "year")


@dataclass(frozen=True, eq=False)
class Ice:
    """The ice of one inventory inside one basin. Overlapping outlines count once."""

    shape: Any
    area_km2: float
    body_area_km2: float
    year: int | None


class Inventories:
    """Reads each file of outlines once for the bounds of some basins, however many they are."""

    def __init__(self, region: list[Bounds]) -> None:
        self._read = cache(partial(_dated_outlines, region))

    def clip(self, files: GeoFiles, basin: str, outline: Any) -> Ice | None:
        """Return a basin's ice, or None if it has none."""
        shapes, years = [], []
        shapely.prepare(outline)
        for path in files.paths(basin):
            tree, dates = self._read(path, files.layer, files.crs)
            touching = np.sort(tree.query(outline, "intersects"))
            clipped = tree.geometries[touching]
            crossing = ~shapely.contains_properly(outline, clipped)
            clipped[crossing] = list(map(polygons_of, shapely.intersection(clipped[crossing], outline)))
            shapes += list(clipped)
            years += dates[touching].tolist()
        areas = area_km2(np.array(shapes, object))
        if not areas.any():
            return None
        ice = polygons_of(shapely.disjoint_subset_union_all(shapes))
        dated = np.isfinite(years) & (areas > 0)
        year = round(np.average(np.array(years)[dated], weights=areas[dated])) if dated.any() else None
        return Ice(ice, area_km2(ice), float(np.average(areas, weights=areas)), year)


def _dated_outlines(
    region: list[Bounds], path: str, layer: str | None, crs: str | None
) -> tuple[shapely.STRtree, np.ndarray]:
    frame = read_vector(path, layer=layer, crs=crs, within=region)
    if len(frame) and not shapely.area(frame.geometry.to_numpy()).any():
        raise InputError(f"{file_name(path)}: it holds no polygons; give the outlines of the glaciers")
    headings = [str(heading) for heading in frame.columns]
    years = pd.Series(np.nan, frame.index)
    if (column := find_column(headings, _DATE_COLUMNS)) is not None:
        years = frame.iloc[:, column].astype(str).str.extract(r"^(1[89]\d\d|20\d\d)")[0].astype(float)
    if find_column(headings, ["rgiid"]) is not None:
        years = years.fillna(RGI_NOMINAL_YEAR)
    return shapely.STRtree(frame.geometry.to_numpy()), years.to_numpy()
