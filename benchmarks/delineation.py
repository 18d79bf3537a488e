"""Basins delineated from the Sitter's two gauges, against their official outlines.

The data folder is the first argument, or RECONSTRUCT_DATA.
"""

import os
import sys
from pathlib import Path

import geopandas as gpd

from reconstruct.basins.delineation import delineate


def main() -> None:
    data = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("RECONSTRUCT_DATA")
    if not data:
        sys.exit("give the data folder as an argument, or set RECONSTRUCT_DATA")
    folder = Path(data) / "swiss_alpine"
    found = delineate(folder / "outlets.csv", folder / "ch_sitter_*/dem.tif").to_crs("EPSG:2056")
    print("| Basin | Reported (km2) | Delineated (km2) | Intersection over union |\n|---|---|---|---|")
    for basin, place in zip(found.itertuples(), ("appenzell", "stgallen"), strict=True):
        official = gpd.read_file(folder / f"ch_sitter_{place}/outline.shp").geometry[0]
        overlap = basin.geometry.intersection(official).area / basin.geometry.union(official).area
        print(f"| {basin.name} | {basin.reported_km2:.1f} | {basin.area_km2:.1f} | {overlap:.3f} |")


if __name__ == "__main__":
    main()
