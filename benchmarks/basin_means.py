"""Means of a daily grid in memory over 89 invented basins and 119 years, beside xagg.

Times are CPU seconds, after imports and compilation: the best of five runs, and of two for xagg.
"""

import warnings
from importlib.metadata import version

import numpy as np
import xagg

from benchmarks.invented_grids import outlines, weather
from benchmarks.timing import best_time
from reconstruct.forcing.means import BasinMeans


def main() -> None:
    warnings.simplefilter("ignore")
    basins = outlines()
    # xagg would otherwise be charged for sorting the grid.
    grid = weather("tas", 1901, 2019).sortby("lat").copy()
    grid.data = np.ascontiguousarray(grid.data)
    weighing, means = best_time(lambda: BasinMeans(grid, basins.set_index("id").geometry), 5)
    averaging, ours = best_time(lambda: means(grid), 5)
    print(
        "| Tool | Weights, s | Means, s | Means, times ours | Largest difference, K |\n|---|---|---|---|---|"
    )
    print(f"| reconstruct | {weighing:.3f} | {averaging:.3f} | 1 | |")
    dataset = grid.to_dataset()
    with xagg.set_options(silent=True):
        weighing, overlaps = best_time(lambda: xagg.pixel_overlaps(dataset, basins), 2)
        averaging_too, theirs = best_time(lambda: xagg.aggregate(dataset, overlaps, impl="numba"), 2)
    difference = np.abs(theirs.to_dataset()["tas"].transpose(..., "time").to_numpy() - ours.to_numpy()).max()
    figures = f"{weighing:.3f} | {averaging_too:.3f} | {averaging_too / averaging:.0f} | {difference:.4f}"
    print(f"| xagg {version('xagg')}, with numba | {figures} |")


if __name__ == "__main__":
    main()
