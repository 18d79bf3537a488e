"""A forecast with its prediction interval, and skill by lead."""

import pandas as pd
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reconstruct.forecast.scores import REFERENCES
from reconstruct.report.colours import COLOURS
from reconstruct.report.figures.style import figure, styled

_DAYS_SHOWN = 21


@styled
def forecast_figure(table: pd.DataFrame, title: str, observed: pd.Series) -> Figure:
    """Draw one basin's forecast, with the last three weeks of `observed` (m3/s), which may be empty."""
    fig, ax = figure(height=3.4)
    issued = table["issue_time"].iloc[0]
    lower, upper = table["discharge_lower"], table["discharge_upper"]
    ax.fill_between(table["date"], lower, upper, color=COLOURS["band"], linewidth=0, label="90% interval")
    ax.plot(table["date"], table["discharge"], "o-", color=COLOURS["simulated"], label="Forecast")
    days = pd.date_range(end=issued, periods=_DAYS_SHOWN)
    if (recent := observed.reindex(days)).notna().any():
        ax.plot(days, recent, ".-", color=COLOURS["observed"], linewidth=1, label="Observed")
    ax.axvline(issued, color="0.5", linestyle=":", linewidth=1)
    ax.xaxis.set_major_formatter(DateFormatter("%d %b"))
    ax.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    ax.set(ylabel="Discharge (m³/s)", ylim=(0, 1.08 * ax.get_ylim()[1]))
    ax.set_title(f"{title}\nIssued on {issued:%Y-%m-%d}")
    ax.legend()
    return fig


@styled
def skill_figure(scores: pd.DataFrame, title: str) -> Figure:
    """Draw the median NSE of the forecast and of its references, and each basin's coverage."""
    fig, (left, right) = figure(columns=2, height=3.2)
    medians = scores.groupby("lead").median(numeric_only=True)
    left.plot(medians["nse"], "o-", label="Forecast")
    for name in REFERENCES:
        left.plot(medians[f"nse_{name}"], "--", label=name.replace("linear", "autoregression").capitalize())
    left.set(xlabel="Lead (days)", ylabel="Median NSE")
    left.legend()
    by_basin = 100 * scores.pivot(index="lead", columns="basin", values="coverage")
    each, *others = right.plot(by_basin, color=COLOURS["band"], linewidth=1)
    (median,) = right.plot(by_basin.median(axis=1), "o-", color=COLOURS["simulated"])
    if others:
        right.legend([median, each], ["Median", "Each basin"])
    right.axhline(90, color="0.3", linestyle=":")
    right.set(xlabel="Lead (days)", ylabel="Observations in the 90% interval (%)")
    for ax in (left, right):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    fig.suptitle(title)
    return fig
