"""Basins delineated from the Sitter's two gauges, against their official outlines."""

import geopandas as gpd

from benchmarks.real_data import DATA
from benchmarks.tables import Tables
from reconstruct.basins.delineation import delineate
from reconstruct.core.errors import Findings


def measure() -> Tables:
    folder = DATA / "swiss_alpine"
    found = delineate(folder / "outlets.csv", folder / "ch_sitter_*/dem.tif", findings=Findings())
    rows = []
    for basin, place in zip(found.to_crs("EPSG:2056").itertuples(), ("appenzell", "stgallen"), strict=True):
        official = gpd.read_file(folder / f"ch_sitter_{place}/outline.shp").geometry[0]
        overlap = basin.geometry.intersection(official).area / basin.geometry.union(official).area
        areas = {"Reported (km2)": f"{basin.reported_km2:.1f}", "Delineated (km2)": f"{basin.area_km2:.1f}"}
        rows.append({"Basin": basin.name, **areas, "Intersection over union": overlap})
    yield "sitter", rows
