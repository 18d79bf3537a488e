"""Writing an invented region as the files that a hydrologist would have."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import xarray as xr

from reconstruct.example import land
from reconstruct.example.region import Headwater, Region, Valley
from reconstruct.example.rivers import gauge_record, local_weather, runoff
from reconstruct.example.weather import weather

LABEL = "Everything in this folder is invented. `reconstruct init --example` makes it again.\n"


def _geojson(name: str, features: Iterable[tuple[Mapping[str, Any], shapely.Geometry]]) -> str:
    lines = (
        json.dumps({"type": "Feature", "properties": properties, "geometry": geometry.__geo_interface__})
        for properties, geometry in features
    )
    return f'{{"type": "FeatureCollection", "name": "{name}", "features": [\n' + ",\n".join(lines) + "\n]}\n"


def outlines(region: Region, headwaters: Iterable[Headwater] = ()) -> str:
    """Return the basins, with their table, as GeoJSON."""
    features = []
    basins: list[Valley | Headwater] = [*region.valleys, *headwaters]
    for basin in basins:
        row, (lon, lat) = {"id": basin.id, "name": basin.name, "system": basin.system}, basin.outlet
        features.append((row | {"outlet_lon": lon, "outlet_lat": lat}, basin.outline))
    return _geojson("invented_basins", features)


def write_inputs(region: Region, folder: Path) -> None:
    """Write the DEM, land cover, soils and glaciers, and the folders ``weather`` and ``gauges``."""
    for inner in ("weather", "gauges"):
        (folder / inner).mkdir(parents=True)
    (folder / "README.txt").write_text(LABEL, "utf-8")
    region.write_raster(folder / "dem.tif", region.terrain[0].astype(np.int16))
    land.write(region, folder)
    ice = (({"id": number}, outline) for number, outline in enumerate(region.glaciers(), 1))
    (folder / "glaciers.geojson").write_text(_geojson("invented_glaciers", ice), "utf-8")
    local = []
    for grid in weather(region):
        local.append(local_weather(region, grid))
        first, last = grid.indexes["time"].year[[0, -1]]
        for name, values in grid.items():
            layout = {"zlib": True, "complevel": 1, "chunksizes": (365, *values.shape[1:])}
            path = folder / "weather" / f"invented_{name}_{first}_{last}.nc"
            grid[[name]].to_netcdf(path, engine="netcdf4", encoding={name: layout})
    flow = runoff(region, xr.concat(local, "time"))
    for valley in region.valleys:
        record = gauge_record(valley, flow[valley.id])
        record.to_csv(folder / "gauges" / f"{valley.id}.csv", float_format="%.3f")
