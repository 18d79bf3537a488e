"""One basin's figure in a comparison of models."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reconstruct.report.colours import COLOURS, PALETTE
from reconstruct.report.figures.style import figure, legend_below, plain_log_scale, styled
from reconstruct.report.numbers import number

_BACKING = {"facecolor": "white", "linewidth": 0, "pad": 1}


@styled
def comparison_figure(scores: pd.DataFrame, durations: pd.DataFrame) -> Figure:
    """Show NSE, flow-duration curves, and peak and low flows, on test years or else validation years.

    The tables are one basin's rows of those in a `Comparison`.
    """
    period = "test" if (scores["period"] == "test").any() else "validation"
    models = scores[scores["period"] == period].set_index("model")
    colours = {model: PALETTE[index % len(PALETTE)] for index, model in enumerate(models.index)}
    fig, ((skill, curves), (peaks, lows)) = figure(2, 2)
    fig.suptitle(f"{scores['basin'].iloc[0]}: {period} years, before correction")
    rows = np.arange(len(models))
    for ax, column, label in (
        (skill, "nse", "NSE"),
        (peaks, "peak_flow", "Mean yearly peak (m³/s)"),
        (lows, "low_flow", "Mean yearly low (m³/s)"),
    ):
        bars = ax.barh(rows, models[column], 0.6, color=list(colours.values()))
        ax.bar_label(bars, [number(value) for value in models[column]], padding=3, fontsize=8, bbox=_BACKING)
        ax.margins(x=0.15)
        ax.set_yticks(rows, models.index if ax is not lows else [])
        ax.set(xlabel=label, ylim=(len(models) - 0.4, -0.6))
        if column != "nse":
            ax.axvline(models[f"observed_{column}"].iloc[0], color=COLOURS["observed"], linestyle="--")
    shown = durations[durations["period"] == period]
    for model, curve in shown.groupby("model", sort=False):
        gauge = {"color": COLOURS["observed"], "linestyle": "--", "label": "observed", "zorder": 3}
        style = {"color": colours[model], "linewidth": 1.1, "label": model} if model in colours else gauge
        curves.plot(curve["exceeded_percent"], curve["discharge"], **style)
    if (highest := shown["discharge"].max()) > 0:
        lowest = shown["discharge"][shown["discharge"] > 0].min()
        curves.set_ylim(max(lowest / 1.5, highest / 1e4), 1.5 * highest)
        plain_log_scale(curves)
    curves.set(xlabel="Time exceeded (%)", ylabel="Discharge (m³/s)")
    legend_below(fig, 4)
    return fig
