"""A forecast with its distribution, hindcast hydrographs, and skill by lead."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reconstruct.forecast.scores import REFERENCES
from reconstruct.report.colours import COLOURS
from reconstruct.report.figures.style import figure, legend_below, styled

_DAYS_SHOWN = 21
#: A threshold is drawn if it lies below this many times the highest flow in the plot.
_NEAR = 1.5
_THRESHOLD_COLOURS = [COLOURS[name] for name in ("rain", "raw", "trend", "ice", "glue")]
_DISCHARGE = "Discharge (m³/s)"


@styled
def forecast_figure(
    table: pd.DataFrame, title: str, observed: pd.Series, thresholds: Mapping[str, float]
) -> Figure:
    """Draw one basin's forecast, with the last three weeks of `observed` (m3/s), which may be empty."""
    fig, ax = figure(height=3.6)
    issued, dates = table["issue_time"].iloc[0], table["date"]
    lower, upper = table["discharge_lower"], table["discharge_upper"]
    ax.fill_between(dates, lower, upper, color=COLOURS["band"], linewidth=0, label="90% interval")
    if {"q25", "q75"} <= set(table):
        inner = {"color": COLOURS["simulated"], "alpha": 0.55, "linewidth": 0, "label": "50% interval"}
        ax.fill_between(dates, table["q25"], table["q75"], **inner)
    ax.plot(dates, table["discharge"], "o-", color=COLOURS["simulated"], label="Forecast (mean)")
    days = pd.date_range(end=issued, periods=_DAYS_SHOWN)
    if (recent := observed.reindex(days)).notna().any():
        ax.plot(days, recent, ".-", color=COLOURS["observed"], linewidth=1, label="Observed")
    ax.axvline(issued, color="0.5", linestyle=":", linewidth=1)
    reach = _NEAR * ax.get_ylim()[1]
    near = sorted((flow, name) for name, flow in thresholds.items() if flow < reach)
    for (flow, name), colour in zip(near, cycle(_THRESHOLD_COLOURS)):
        chance = table[f"chance_{name}"].max()
        text = f"Threshold {name}: up to {chance:.0%} on a day"
        ax.axhline(flow, color=colour, linestyle="--", linewidth=1, label=text)
    ax.xaxis.set_major_formatter(DateFormatter("%d %b"))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.set(ylabel=_DISCHARGE, ylim=(0, 1.08 * ax.get_ylim()[1]))
    ax.set_title(f"{title}\nIssued on {issued:%Y-%m-%d}")
    legend_below(fig, 3 if near else 4)
    return fig


@styled
def hindcast_figure(hindcast: xr.Dataset, title: str, observed: pd.Series) -> Figure:
    """Draw a short, a middle and the last lead by the day forecast, in the months around the highest flow.

    That is the highest of `observed` (m3/s) or, if that is empty, of the forecasts.
    """
    leads = np.unique(np.minimum([1, 3, 99], hindcast.sizes["lead"])).tolist()
    fig, axes = figure(len(leads), height=1 + 1.7 * len(leads), sharex=True, sharey=True, squeeze=False)
    flows = hindcast[["discharge", "discharge_lower", "discharge_upper"]]
    by_date = [flows.sel(lead=lead, drop=True).to_dataframe().shift(lead, "D") for lead in leads]
    forecast = by_date[0]["discharge"].dropna()
    peak = (seen if len(seen := observed[observed.index.isin(forecast.index)]) else forecast).idxmax()
    days = pd.date_range(max(peak - pd.Timedelta(days=75), forecast.index[0]), periods=151)
    for ax, lead, table in zip(axes.flat, leads, by_date, strict=True):
        mean, lower, upper = table.reindex(days).to_numpy().T
        ax.fill_between(days, lower, upper, color=COLOURS["band"], linewidth=0, label="90% interval")
        ax.plot(days, mean, color=COLOURS["simulated"], linewidth=1.2, label="Forecast (mean)")
        if len(seen):
            ax.plot(days, seen.reindex(days), color=COLOURS["observed"], linewidth=0.8, label="Observed")
        ax.set(title=f"{lead} day{'s' * (lead > 1)} ahead", ylabel=_DISCHARGE, xlim=days[[0, -1]])
    ax.set_ylim(bottom=0)
    fig.suptitle(f"Hindcasts of {title}")
    legend_below(fig, 3, handles=ax.get_legend_handles_labels()[0])
    return fig


@styled
def skill_figure(scores: pd.DataFrame, reliability: pd.DataFrame, title: str) -> Figure:
    """Draw the median NSE beside the references', and coverage. Distributions add CRPS and reliability."""
    rows = 2 if len(reliability) else 1
    fig, axes = figure(rows, 2, height=0.4 + 2.8 * rows)
    nse, coverage, *others = axes.flat
    medians = scores.groupby("lead").median(numeric_only=True)
    nse.plot(medians["nse"], "o-", label="Forecast")
    for name in REFERENCES:
        nse.plot(medians[f"nse_{name}"], "--", label=name.replace("linear", "autoregression").capitalize())
    nse.set(xlabel="Lead (days)", ylabel="Median NSE")
    nse.xaxis.set_major_locator(MaxNLocator(integer=True))
    nse.legend()
    _by_lead(coverage, scores.assign(value=100 * scores["coverage"]), "Observations in the 90% interval (%)")
    coverage.axhline(90, color="0.3", linestyle=":")
    if others:
        crps, diagram = others
        _by_lead(crps, scores.assign(value=scores["crps_skill"]), "CRPS skill over climatology")
        shares = reliability.pivot_table("share_below", "quantile", "lead")
        diagram.plot([0, 1], [0, 1], color="0.3", linestyle=":")
        for lead in shares.columns[[0, -1]].unique():
            diagram.plot(shares[lead], ".-", linewidth=1, label=f"Lead {lead:g}")
        diagram.set(xlabel="Quantile of the forecast", ylabel="Share of observations below it")
        diagram.legend()
    fig.suptitle(title, wrap=True)
    return fig


def _by_lead(ax: Axes, scores: pd.DataFrame, label: str) -> None:
    """Draw the column ``value`` for each basin, and its median."""
    by_basin = scores.pivot(index="lead", columns="basin", values="value")
    each, *others = ax.plot(by_basin, color=COLOURS["band"], linewidth=1)
    (median,) = ax.plot(by_basin.median(axis=1), "o-", color=COLOURS["simulated"])
    if others:
        ax.legend([median, each], ["Median", "Each basin"])
    ax.set(xlabel="Lead (days)", ylabel=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
