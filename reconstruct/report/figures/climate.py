"""The figures of projections: how climate models rank, how flow changes, and why that is uncertain."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reconstruct.archive.published import Published
from reconstruct.climate.selection import OVERALL
from reconstruct.climate.settings import HISTORICAL
from reconstruct.report.colours import PALETTE
from reconstruct.report.figures.style import figure, legend_below, panels, styled

_TITLES = {"pr": "Precipitation", "tas": "Temperature", "tasmin": "Daily minimum", "tasmax": "Daily maximum"}
_MARKERS = "os^Dv"
_REGRESSORS = {"random_forest": "Random forest", "gradient_boosting": "Gradient boosting"}
FLOWS = {
    "mean": "Mean",
    "djf": "Dec-Feb",
    "mam": "Mar-May",
    "jja": "Jun-Aug",
    "son": "Sep-Nov",
    "flood_10": "10-year flood",
    "flood_100": "100-year flood",
    "low_flow_10": "10-year low flow",
}
SOURCES = {
    "scenario": "Scenario",
    "climate_model": "Climate model",
    "flow_model": "Flow model",
    "natural_variability": "Natural variability",
}
#: Unlike the scenarios' colours, and from dark to light.
_SOURCE_COLOURS = ("#403078", "#2fa58a", "#f2d45c", "#d9d9d9")


def projection_figures(release: Published) -> dict[str, Figure]:
    """Draw, by name, the figures of a whole release of projections. Any other release has none."""
    figures = {}
    if len(spread := release.table("flow_change_spread")):
        scenarios = release.store("monthly").indexes["scenario"].drop(HISTORICAL)
        figures["changes"] = change_figure(spread, scenarios)
    if len(shares := release.table("uncertainty_shares")):
        figures["uncertainty"] = shares_figure(shares)
    if len(ranks := release.table("climate_model_ranks")):
        figures |= {"taylor": taylor_diagram(ranks), "importance": importance_figure(ranks)}
    return figures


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
def importance_figure(ranks: pd.DataFrame) -> Figure:
    """Draw each climate model's importance in a regression of the observations, by variable.

    Parameters
    ----------
    ranks
        The ``ranks`` that `rank_models` gives, or a release's table ``climate_model_ranks``.

    Returns
    -------
    matplotlib.figure.Figure
    """
    rows = ranks[ranks["method"].isin(_REGRESSORS) & (ranks["variable"] != OVERALL)].dropna(subset="score")
    variables = rows.groupby("variable", sort=False)
    fig, axes = panels(len(variables), 2, 1.1 + 0.17 * rows["climate_model"].nunique())
    for ax, (variable, scores) in zip(axes, variables, strict=True):
        table = scores.pivot(index="climate_model", columns="method", values="score")
        table = table.loc[table.mean(axis=1).sort_values().index]
        y = np.arange(len(table))
        bars = [
            ax.barh(y + 0.2 - 0.4 * at, 100 * table[method], 0.4) for at, method in enumerate(_REGRESSORS)
        ]
        ax.set_yticks(y, table.index)
        ax.set(title=_TITLES[variable], xlabel="Importance (%)", ylim=(-0.6, len(y) - 0.4))
        ax.grid(False, axis="y")
    legend_below(fig, 2, handles=bars, labels=list(_REGRESSORS.values()))
    fig.suptitle("Importance of the climate models in explaining the observations")
    return fig


def _statistics_in(table: pd.DataFrame) -> list[str]:
    return [name for name in FLOWS if name in table["statistic"].array]


@styled
def change_figure(spread: pd.DataFrame, scenarios: Sequence[str]) -> Figure:
    """Draw the last period's changes. `scenarios` take their colours in order, as in a basin's charts."""
    period = spread["period"].max()
    rows = spread[spread["period"] == period]
    names = _statistics_in(rows)
    fig, ax = figure(height=3.4)
    for at, scenario in enumerate(scenarios):
        # Releases of format 1 have no whole range.
        table = rows[rows["scenario"] == scenario].set_index("statistic")
        table = table.reindex(columns=["median", "lowest", "highest", "lower", "upper"])
        table = table.groupby("statistic").median().reindex(names)
        x, colour = np.arange(len(names)) + 0.6 * ((at + 0.5) / len(scenarios) - 0.5), f"C{at}"
        ax.vlines(x, table["lower"], table["upper"], colour, linewidth=1)
        ax.vlines(x, table["lowest"], table["highest"], colour, linewidth=5, label=scenario)
        ax.plot(x, table["median"], "o", color="white", markeredgecolor=colour, markersize=6)
    ax.axhline(0, color="0.3", linewidth=0.8)
    ax.set_xticks(range(len(names)), [FLOWS[name].replace(" ", "\n", 1) for name in names])
    reading = "median and range of the climate models (bar)"
    reading += ", and 90% range with flow model and natural variability (line)" * ("lower" in rows)
    ax.set_title(reading.capitalize(), fontsize=8)
    ax.set_ylabel("Change (%)")
    fig.suptitle(f"Flow in {period}" + ", in the median basin" * (rows["basin"].nunique() > 1))
    legend_below(fig, min(len(scenarios), 6))
    return fig


@styled
def shares_figure(shares: pd.DataFrame) -> Figure:
    """Draw each source's share of the variance of the changes, with a panel for each period."""
    periods, names = shares.groupby("period"), _statistics_in(shares)
    fig, axes = panels(len(periods), 3, 2.6, sharey=True)
    bars = {}
    for ax, (period, rows) in zip(axes, periods, strict=True):
        table = rows.pivot_table("share_percent", "statistic", "source").reindex(names).fillna(0)
        left = np.zeros(len(names))
        for (source, label), colour in zip(SOURCES.items(), _SOURCE_COLOURS, strict=True):
            if source in table:
                bars[label] = ax.barh([FLOWS[name] for name in names], table[source], left=left, color=colour)
                left += table[source].to_numpy()
        ax.set(title=period, xlabel="Share of the variance (%)", xlim=(0, 100), ylim=(len(names) - 0.4, -0.6))
        ax.grid(False)
    legend_below(fig, len(bars), handles=list(bars.values()), labels=list(bars))
    fig.suptitle(
        "Why the changes are uncertain" + ", as the mean of the basins" * (shares["basin"].nunique() > 1)
    )
    return fig
