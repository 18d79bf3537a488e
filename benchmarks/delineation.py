"""Basins delineated from the Sitter's two gauges, against their official outlines."""

import geopandas as gpd

from benchmarks.real_data import DATA
from reconstruct.basins.delineation import delineate


def main() -> None:
    folder = DATA / "swiss_alpine"
    found = delineate(folder / "outlets.csv", folder / "ch_sitter_*/dem.tif").to_crs("EPSG:2056")
    print("| Basin | Reported (km2) | Delineated (km2) | Intersection over union |\n|---|---|---|---|")
    for basin, place in zip(found.itertuples(), ("appenzell", "stgallen"), strict=True):
        official = gpd.read_file(folder / f"ch_sitter_{place}/outline.shp").geometry[0]
        overlap = basin.geometry.intersection(official).area / basin.geometry.union(official).area
        print(f"| {basin.name} | {basin.reported_km2:.1f} | {basin.area_km2:.1f} | {overlap:.3f} |")


if __name__ == "__main__":
    main()
