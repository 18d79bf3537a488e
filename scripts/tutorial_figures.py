"""Draw the manual's figures from the invented example: ``python scripts/tutorial_figures.py [RELEASE]``.

Without a release of the example, it makes one in a temporary folder.
"""

import io
import sys
import tempfile
from pathlib import Path

import xarray as xr
from matplotlib.figure import Figure
from PIL import Image

import reconstruct
from reconstruct.report.figures.style import figure, legend_below, png, styled

FOLDER = Path(__file__).parents[1] / "docs" / "figures"
BASIN = "N2"


@styled
def filled_gap(river: xr.Dataset) -> Figure:
    """Draw the longest gap of the record that is under half a year, with two months on each side."""
    observed = river["discharge_observed"].to_series().dropna().index.to_series()
    lengths = observed.diff().dt.days
    end = lengths[lengths < 183].idxmax()
    last = river.indexes["time"].get_loc(end)
    shown = river.isel(time=slice(last - int(lengths[end]) - 60, last + 60))
    fig, ax = figure()
    time, lower, upper = shown["time"], shown["discharge_filled_lower"], shown["discharge_filled_upper"]
    ax.plot(time, shown["discharge"], color="C1", linewidth=1, label="discharge")
    ax.plot(time, shown["discharge_filled"], color="C0", linewidth=1.2, label="discharge_filled")
    ax.fill_between(time, lower, upper, color="C0", alpha=0.2, linewidth=0, label="Its 90% interval")
    ax.plot(time, shown["discharge_observed"], ".", color="black", markersize=3, label="Observed")
    ax.set(title=f"{BASIN}: a filled gap", ylabel="Discharge (m³/s)")
    legend_below(fig, 4)
    return fig


def draw(release: reconstruct.Published) -> None:
    river = release.store("daily").sel(basin=BASIN)
    year = river["discharge_observed"].to_series().last_valid_index().year
    figures = {
        "hydrograph": reconstruct.basin_figure(release, BASIN, "daily", period=(str(year - 1), str(year))),
        "annual": reconstruct.basin_figure(release, BASIN, "annual"),
        "filled": filled_gap(river),
    }
    for name, fig in figures.items():
        fig.axes[0].set_title("Invented data", loc="right", color="firebrick", fontsize=10)
        # A palette makes the file a third of the size.
        image = Image.open(io.BytesIO(png(fig, dpi=130))).convert("RGB").quantize(128)
        image.save(FOLDER / f"{name}.png", optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            draw(reconstruct.Published(sys.argv[1]))
        else:
            draw(reconstruct.run(reconstruct.init(scratch, example=True)).release)
