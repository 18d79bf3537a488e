"""Simulated against observed flow, on one pair of axes."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from reconstruct.evaluation.metrics import nse, r2
from reconstruct.report.colours import COLOURS
from reconstruct.report.figures.style import ROOT_SCALE


def scatter(ax: Axes, periods: Mapping[str, pd.DataFrame], highest: float) -> None:
    """Plot each period's ``sim`` against its ``obs``, with their scores. The last period lies on top."""
    colours = [COLOURS["raw"], COLOURS["simulated"]][-len(periods) :]
    is_dense = sum(map(len, periods.values())) > 1000
    size, alpha = (2, 0.4) if is_dense else (4, 0.7)
    for (name, pairs), colour in zip(periods.items(), colours, strict=True):
        sim, obs = pairs["sim"].to_numpy(), pairs["obs"].to_numpy()
        text = f"{name}: NSE {nse(sim, obs):.2f}, R² {r2(sim, obs):.2f}"
        ax.plot(obs, sim, "o", color=colour, label=text, rasterized=is_dense, ms=size, alpha=alpha, mew=0)
    top = 1.08 * highest or 1
    ax.plot([0, top], [0, top], color=COLOURS["observed"], linewidth=0.7)
    ticks = [tick for tick in MaxNLocator(4, steps=(1, 2, 5)).tick_values(0, top) if tick <= top]
    ticks.insert(1, ticks[1] / 5)
    for set_scale, axis in ((ax.set_xscale, ax.xaxis), (ax.set_yscale, ax.yaxis)):
        set_scale("function", functions=ROOT_SCALE)
        axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    ax.set(xlim=(0, top), ylim=(0, top), box_aspect=1)
    legend = ax.legend(loc="upper left", handletextpad=0, borderaxespad=0, markerscale=5 / size)
    for marker in filter(None, legend.legend_handles):
        marker.set_alpha(1)
