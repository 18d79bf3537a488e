"""The figures that only summaries show."""

import calendar
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from reconstruct.core.basin import basin_mean
from reconstruct.report.figures.style import figure, legend_below, styled

if TYPE_CHECKING:
    from reconstruct.pipeline.study.inputs import Site


@styled
def site_figure(site: "Site") -> Figure:
    """Draw a basin's mean climate, and the days that train and test. It shows no observed value."""
    fig, axes = figure(columns=3 if len(site.observed) else 2, height=2.6)
    forcing = site.forcing()
    weather = {name: basin_mean(forcing[name], site.basin) for name in ("pr", "tas")}
    usual = pd.DataFrame(weather).groupby(forcing.indexes["time"].month).mean()
    axes[0].bar(usual.index, usual["pr"], color="0.55")
    axes[1].plot(usual["tas"], "o-", color="0.3")
    for ax, title in zip(axes, ("Precipitation (mm/day)", "Temperature (°C)"), strict=False):
        ax.set_xticks(range(1, 13), [name[0] for name in calendar.month_abbr[1:]])
        ax.set_title(title)
    if len(observed := site.observed):
        use = np.where(observed.inside(site.split.train), "Training", "Not used")
        use = np.where(observed.inside(site.split.test), "Test", use) if site.split.test else use
        days = pd.crosstab(observed.years, use, observed.days, aggfunc="sum").fillna(0)
        below = days.cumsum(axis=1) - days
        for name, colour in {"Training": "C0", "Test": "C1", "Not used": "0.8"}.items():
            if name in days:
                axes[2].bar(days.index, days[name], bottom=below[name], color=colour, label=name)
        axes[2].xaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes[2].set_title("Observed days")
        legend_below(fig, 3)
    return fig


@styled
def nse_figure(scores: pd.DataFrame, by: str, title: str) -> Figure:
    """Draw each basin's ``nse`` as a dot, in one row for each model or product, with the medians."""
    groups = scores.groupby(by, sort=False)["nse"]
    medians = groups.median().sort_values(na_position="first")
    fig, ax = figure(height=1.3 + 0.3 * len(medians))
    rows = medians.index.get_indexer(pd.Index(scores[by]))
    ax.plot(scores["nse"].clip(lower=0), rows, "o", alpha=0.5, label="Each basin", clip_on=False)
    ax.plot(medians.clip(lower=0), range(len(medians)), "k|", markersize=14, label="Median")
    ax.set_yticks(range(len(medians)), medians.index)
    ax.set(xlabel="NSE" + " (below 0 is drawn at 0)" * bool(scores["nse"].min() < 0), title=title)
    ax.set_ylim(-0.6, len(medians) - 0.4)
    legend_below(fig, 2)
    return fig
