"""The Taylor diagram of climate models, and the projected changes in flow."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reconstruct.climate.selection import OVERALL
from reconstruct.report.colours import PALETTE
from reconstruct.report.figures.style import figure, legend_below, panels, styled

_TITLES = {"pr": "Precipitation", "tas": "Temperature", "tasmin": "Daily minimum", "tasmax": "Daily maximum"}
_MARKERS = "os^Dv"
FLOWS = {
    "mean": "Mean",
    "djf": "Dec-Feb",
    "mam": "Mar-May",
    "jja": "Jun-Aug",
    "son": "Sep-Nov",
    "high": "High",
    "low": "Low",
}


@styled
def taylor_diagram(ranks: pd.DataFrame) -> Figure:
    """Draw a Taylor diagram of climate models, with a panel for each variable.

    Correlation is the angle, and the ratio of modelled to observed standard deviation is the radius.

    Parameters
    ----------
    ranks
        The ``ranks`` that `rank_models` gives, or a release's table ``climate_model_ranks``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = ranks[(ranks["method"] == "taylor") & (ranks["variable"] != OVERALL)].dropna(subset="score")
    variables, models = rows["variable"].unique(), sorted(rows["climate_model"].unique())
    fig, axes = panels(len(variables), 2, 3.5, subplot_kw={"polar": True})
    fig.set_figheight(fig.get_figheight() + 0.05 * len(models))
    fig.set_layout_engine("constrained", h_pad=0.15)
    handles = {}
    for ax, variable in zip(axes, variables, strict=True):
        points = rows[rows["variable"] == variable]
        ticks = np.array([0, 0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.99])
        ticks = np.r_[-1, -0.9, -0.6, -0.3, ticks] if (points["correlation"] < 0).any() else ticks
        reach = max(1.5, 1.1 * points["std_ratio"].max())
        angle, radius = np.meshgrid(np.linspace(0, np.arccos(ticks[0]), 90), np.linspace(0, reach, 60))
        error = np.abs(radius * np.exp(1j * angle) - 1)
        contours = ax.contour(angle, radius, error, 4, colors="0.65", linewidths=0.6, linestyles="dashed")
        ax.clabel(contours, fontsize=7)
        ax.plot(angle[0], np.ones(90), color="0.3", linewidth=0.8)
        (handles["observed"],) = ax.plot(0, 1, "k*", markersize=11, clip_on=False)
        for row in points.itertuples():
            at = models.index(row.climate_model)
            marker, colour = _MARKERS[at // len(PALETTE) % len(_MARKERS)], PALETTE[at % len(PALETTE)]
            place = np.arccos(np.clip(row.correlation, -1, 1)), row.std_ratio
            (handles[row.climate_model],) = ax.plot(*place, marker, color=colour, markersize=5)
        ax.set_thetagrids(np.degrees(np.arccos(ticks)), [f"{tick:g}" for tick in ticks])
        ax.set(xlim=(0, np.arccos(ticks[0])), ylim=(0, reach))
        ax.set_title(_TITLES[variable], loc="center")
    names = ["observed", *models]
    legend_below(fig, 4, handles=[handles[name] for name in names], labels=names)
    reading = "correlation (arc), spread over the observed (radius), centred error (dashed)"
    fig.suptitle(f"Taylor diagram: {reading}")
    return fig


@styled
def change_figure(spread: pd.DataFrame) -> Figure:
    """Draw the last period's changes: the median of the climate models, and their range."""
    period = spread["period"].max()
    rows = spread[spread["period"] == period]
    several = rows["basin"].nunique() > 1
    fig, ax = figure(height=3.2)
    scenarios = rows["scenario"].unique()
    for at, scenario in enumerate(scenarios):
        by_statistic = rows[rows["scenario"] == scenario].groupby("statistic")
        low, middle, high = by_statistic[["lowest", "median", "highest"]].median().reindex(FLOWS).to_numpy().T
        x = np.arange(len(FLOWS)) + 0.6 * ((at + 0.5) / len(scenarios) - 0.5)
        ax.errorbar(x, middle, [middle - low, high - middle], fmt="o", capsize=3, label=scenario)
    ax.axhline(0, color="0.3", linewidth=0.8)
    ax.set_xticks(range(len(FLOWS)), list(FLOWS.values()))
    where = ", in the median basin" * several
    ax.set(ylabel="Change (%)", title=f"Flow in {period}{where}: the climate models' median and range")
    legend_below(fig, len(scenarios))
    return fig
