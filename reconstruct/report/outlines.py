"""The basins' shapes, as a map draws them."""

import warnings
from dataclasses import dataclass

import numpy as np
import shapely

from reconstruct.report.contents import Contents

#: A view of the basins is at least so many degrees from south to north, to show what lies around them.
LEAST_VIEW_DEGREES = 0.6


@dataclass(frozen=True)
class MapShape:
    """A basin on the map, in degrees. East of 180°, longitudes go on rising.

    Attributes
    ----------
    rings
        Of (lon, lat). A basin without an outline has none.
    centre
        A point inside it that no smaller basin hides.
    bounds
        West, south, east and north.
    area_km2
        It orders nested basins.
    downstream
        The position of the next basin down the river.
    """

    basin: str
    rings: list[np.ndarray]
    centre: tuple[float, float]
    bounds: tuple[float, float, float, float]
    area_km2: float
    downstream: int | None


def _in_one_piece(outlines: np.ndarray) -> np.ndarray:
    """Cut the globe where the basins leave the widest gap, so that a region across 180° stays together."""
    lon = np.unique(shapely.get_coordinates(outlines)[:, 0])
    west = lon[np.diff(lon, prepend=lon[-1] - 360).argmax()]
    return shapely.transform(outlines, lambda xy: xy + np.outer(xy[:, 0] < west, [360, 0]))


def shapes(contents: Contents) -> list[MapShape]:
    """Return the outlines, each thinned by its own size, and the more so the more there are."""
    import geopandas as gpd

    with warnings.catch_warnings():
        # GDAL wants a GeoPackage's name to end in .gpkg, but bytes in memory have no name.
        warnings.filterwarnings("ignore", ".*non conformant file extension")
        basins = gpd.read_file(contents.release.read("basins.gpkg"), columns=["basin", "area_km2"])
    outlines = _in_one_piece(basins.geometry.to_numpy())
    bounds = shapely.bounds(outlines)
    detail = np.clip(20_000 / len(outlines), 50, 300)
    outlines = shapely.simplify(outlines, (bounds[:, 2:] - bounds[:, :2]).max(axis=1) / detail)
    areas, valid = basins["area_km2"].to_numpy(), shapely.make_valid(outlines)
    positions = {basin: at for at, basin in enumerate(basins["basin"])}
    tree, thinned = shapely.STRtree(valid), []
    for (basin, at), outline in zip(positions.items(), shapely.orient_polygons(outlines), strict=True):
        rings = [
            shapely.get_coordinates(ring).round(4) for ring in shapely.get_rings(shapely.get_parts(outline))
        ]
        near = tree.query(valid[at], "intersects")
        visible = shapely.difference(valid[at], shapely.union_all(valid[near[areas[near] < areas[at]]]))
        centre = shapely.point_on_surface(valid[at] if visible.is_empty else visible)
        downstream = positions.get(contents.basin(basin).get("downstream"))
        thinned.append(
            MapShape(
                basin, rings, (centre.x, centre.y), tuple(bounds[at].tolist()), float(areas[at]), downstream
            )
        )
    return thinned
