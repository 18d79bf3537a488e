"""The chart of one basin's projected flow: each scenario's median and range of the climate models."""

from itertools import cycle

import numpy as np
import pandas as pd

from reconstruct.report.chart import Chart, Trace
from reconstruct.report.colours import COLOURS, PALETTE
from reconstruct.report.contents import Contents, TableRow
from reconstruct.report.hydrograph import M3S


def scenario_chart(contents: Contents, row: TableRow) -> Chart | None:
    flow, time = contents.series("monthly", "discharge", row["basin"]), contents.axis("monthly", "time")
    if flow is None:
        return None
    years, first, months = np.unique(time.year, return_index=True, return_counts=True)
    lengths = time.days_in_month.to_numpy()
    means = np.add.reduceat(flow * lengths, first, axis=-1) / np.add.reduceat(lengths, first)
    layers = by_scenario(contents, np.where(months == 12, means, np.nan))
    caption = "Lines are medians of the climate models, and shading is their range."
    return Chart(
        "Annual mean discharge",
        "year",
        "",
        "Discharge",
        years,
        layers,
        "free",
        caption=caption,
        wide=True,
        unit=M3S,
    )


def by_scenario(contents: Contents, values: np.ndarray) -> list[Trace]:
    """Show the median and the range of the climate models, from (scenario, climate_model, year)."""
    shading, lines, colours = [], [], cycle(PALETTE)
    scenarios = contents.axis("monthly", "scenario")
    if "historical" in scenarios:
        # Each scenario repeats the history, which is shown once. Their last shared year joins them.
        history = np.isfinite(values[scenarios.get_loc("historical")])
        repeated = history & (scenarios != "historical")[:, None, None]
        values = np.where(repeated & np.roll(repeated, -1, axis=-1), np.nan, values)
    for name, runs in zip(scenarios, map(pd.DataFrame, values), strict=True):
        colour = COLOURS["neutral"] if name == "historical" else next(colours)
        shading.append(
            Trace(
                "area", f"{name}: range", colour, runs.max().to_numpy(), runs.min().to_numpy(), opacity=0.15
            )
        )
        lines.append(Trace("line", name, colour, runs.median().to_numpy()))
    return shading + lines
