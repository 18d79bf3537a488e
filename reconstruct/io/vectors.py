"""Outlines and points in any coordinate system, repaired and brought to WGS84."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from reconstruct.core.errors import InputError
from reconstruct.core.source import local_file, sidecars
from reconstruct.io.messages import file_name, naming
from reconstruct.io.shapes import WGS84, Bounds, in_one_piece, reproject, transformer, turned
from reconstruct.io.text import decode

if TYPE_CHECKING:
    import geopandas as gpd

MAX_FEATURES = 2_000_000


def read_vector(
    path: str, *, layer: str | None = None, crs: str | None = None, within: Sequence[Bounds] = ()
) -> "gpd.GeoDataFrame":
    """Read the features that may touch some WGS84 bounds. `crs` stands in for one that the file lacks.

    A feature that touches the bounds from the other side of the 180th meridian comes in their longitudes too.
    """
    frame = read_features(path, layer=layer, crs=crs, within=within)
    with naming(file_name(path)):
        shapes = to_wgs84(frame.geometry)
    region = shapely.STRtree([shapely.box(*bounds) for bounds in within])
    rows, parts = [np.arange(len(shapes))], [shapes]
    for degrees in (-360, 360):
        rows.append(np.unique(region.query(turned(shapely.envelope(shapes), degrees))[0]))
        parts.append(turned(shapes[rows[-1]], degrees))
    frame = frame.iloc[np.concatenate(rows)].reset_index(drop=True).set_crs(WGS84, allow_override=True)
    frame.geometry = np.concatenate(parts)
    return frame.set_crs(WGS84, allow_override=True)


def read_features(
    path: str, *, layer: str | None = None, crs: str | None = None, within: Sequence[Bounds] = ()
) -> "gpd.GeoDataFrame":
    """Do as `read_vector` does, but leave the shapes to `to_wgs84`, which is most of the work."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    local = local_file(path)
    with naming(file_name(path)), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            layers = [name for name, kind in pyogrio.list_layers(local) if kind]
            if layer not in layers and (layer or len(layers) != 1):
                raise InputError(f"set `layer` to one of its layers of shapes: {', '.join(layers) or 'none'}")
            layer = layer or layers[0]
            info = pyogrio.read_info(local, layer=layer)
            if info["features"] > MAX_FEATURES:
                raise InputError(f"it has over the limit of {MAX_FEATURES:,} features; cut it to the region")
            if not (crs := crs or info["crs"]):
                raise InputError(
                    "it has no coordinate reference system (CRS); restore its .prj, or set `crs`"
                )
            boxes = [box for bounds in within for box in _boxes(bounds, crs)]
            mask = shapely.union_all(boxes) if boxes else None
            frame = pyogrio.read_dataframe(local, layer=layer, mask=mask, force_2d=True, on_invalid="fix")
        except (DataSourceError, DataLayerError) as fault:
            reason = str(fault).replace(f"{Path(local).parent}/", "").partition(";")[0]
            raise InputError(f"it cannot be read as shapes ({reason}); keep all its files together") from None
        except UnicodeDecodeError:
            raise InputError("its text is not in the encoding that it must have; save it as UTF-8") from None
        code_page = any(name.lower().endswith(".cpg") for name in sidecars(local))
        if info["driver"] == "ESRI Shapefile" and not code_page:
            _decode_attributes(frame)
    return frame.set_crs(crs, allow_override=True)


def _boxes(bounds: Bounds, crs: str) -> list[shapely.Polygon]:
    """Give WGS84 bounds in a file's CRS. If that is in degrees, its longitudes may have any range."""
    to_file = transformer(WGS84, crs)
    west, south, east, north = to_file.transform_bounds(*bounds)
    if not (to_file.target_crs and to_file.target_crs.is_geographic):
        return [shapely.box(west, south, east, north)]
    box = shapely.box(west, south, east + 360 * (east < west), north)
    return [turned(box, degrees) for degrees in (-360, 0, 360)]


def _decode_attributes(frame: "gpd.GeoDataFrame") -> None:
    """Read the text of a shapefile that names no code page. GDAL hands its bytes over as Latin-1."""
    cells = [*frame.columns, *frame.select_dtypes(["object", "string"]).to_numpy().ravel()]
    foreign = list(dict.fromkeys(cell for cell in cells if isinstance(cell, str) and not cell.isascii()))
    with suppress(UnicodeEncodeError):  # The table's own header named one.
        decoded = decode("\x1f".join(foreign).encode("latin-1")).split("\x1f")
        for_cell = dict(zip(foreign, decoded, strict=False))
        for name in frame.select_dtypes(["object", "string"]) if foreign else ():
            frame[name] = frame[name].map(lambda cell: for_cell.get(cell, cell))
        frame.rename(columns=for_cell, inplace=True)


def to_wgs84(features: "gpd.GeoSeries") -> np.ndarray:
    """Reproject and repair shapes, as `in_one_piece` does."""
    crs = features.crs.srs
    shapes = reproject(features.to_numpy(), crs, WGS84)
    west, south, east, north = shapely.bounds(shapes).T
    if (np.abs([south, north]) > 90).any() or (np.abs([west, east]) > 360).any():
        raise InputError(
            f"its coordinates are not degrees, or do not fit its CRS ({str(crs)[:40]}); "
            "set `crs`, such as EPSG:32643"
        )
    return in_one_piece(shapes)
