"""One basin's figures in a comparison of models."""

from collections.abc import Iterable, Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from reconstruct.postprocess.comparison import OBSERVED, SERIES_COLUMNS
from reconstruct.report.colours import COLOURS, PALETTE
from reconstruct.report.figures.scatter import scatter
from reconstruct.report.figures.style import figure, legend_below, panels, plain_log_scale, styled
from reconstruct.report.numbers import number

_HALF_YEAR = pd.Timedelta(days=182)
_BACKING = {"facecolor": "white", "linewidth": 0, "pad": 1}


def colours_of(labels: Iterable[str]) -> dict[str, str]:
    """Give each model the colour that it has in every basin. Black is the gauge's."""
    return dict(zip(labels, cycle(PALETTE[:6])))


@styled
def comparison_figure(scores: pd.DataFrame, durations: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """Show NSE, flow-duration curves, and peak and low flows, on test years or else validation years.

    The tables are one basin's rows of those in a `Comparison`.
    """
    period = "test" if (scores["period"] == "test").any() else "validation"
    models = scores[scores["period"] == period].set_index("model")
    fig, ((skill, curves), (peaks, lows)) = figure(2, 2)
    fig.suptitle(f"{scores['basin'].iloc[0]}: {period} years, before correction")
    rows = np.arange(len(models))
    for ax, column, label in (
        (skill, "nse", "NSE"),
        (peaks, "peak_flow", "Mean yearly peak (m³/s)"),
        (lows, "low_flow", "Mean yearly low (m³/s)"),
    ):
        bars = ax.barh(rows, models[column], 0.6, color=[colours[model] for model in models.index])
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


@styled
def hydrograph_figure(basin: str, series: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """Show each model beside the gauge on years that it did not fit: by month, and around the largest flood.

    `series` is as `series_table` gives it.
    """
    unseen = series[series["period"] != "train"].set_index("date").sort_index()
    test = unseen[unseen["period"] == "test"]
    models, days = _models(series), (unseen["last_day"] - unseen.index).dt.days + 1
    flows = unseen[[OBSERVED, *models]]
    months = flows.mul(days, axis=0).resample("MS").sum(min_count=1).div(days.resample("MS").sum(), axis=0)
    judged = test if len(test) else unseen
    peak = judged[OBSERVED].idxmax()
    year = judged.loc[peak - _HALF_YEAR : peak + _HALF_YEAR]
    # A missing value on the day after a period keeps the line from bridging a gap.
    gaps = pd.DatetimeIndex(year["last_day"] + pd.Timedelta(days=1))
    year = year.reindex(year.index.union(gaps[:-1]))
    height = 1.1 + 1.3 * len(models)
    fig, axes = figure(
        len(models), 2, height=height, sharex="col", sharey="col", squeeze=False, width_ratios=(3, 2)
    )
    fig.suptitle(f"{basin}: validation and test years, before correction")
    for (whole, flood), model in zip(axes, models, strict=True):
        for ax, shown in ((whole, months), (flood, year)):
            ax.plot(shown[OBSERVED], color=COLOURS["observed"], linewidth=0.7, label="observed")
            ax.plot(shown[model], color=colours[model], linewidth=0.9, alpha=0.9, label=model)
        if len(test):
            span = test.index[0], test["last_day"].iloc[-1]
            whole.axvspan(*span, color=COLOURS["test"], zorder=0, label="test years")
        whole.set_title(f"{model}: monthly means")
    axes[0, 1].set_title(f"Around the largest {'test ' * bool(len(test))}flood")
    for ax in axes[0]:
        ax.set_ylim(bottom=0)
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    fig.supylabel("Discharge (m³/s)", fontsize=9)
    handles = {
        handle.get_label(): handle for ax in axes[:, 0] for handle in ax.get_legend_handles_labels()[0]
    }
    legend_below(fig, 6, handles=sorted(handles.values(), key=lambda handle: handle.get_label() in models))
    return fig


@styled
def scatter_figure(basin: str, series: pd.DataFrame) -> Figure:
    """Plot each model against the gauge, on validation and test years."""
    models, unseen = _models(series), series[series["period"] != "train"]
    fig, axes = panels(len(models), 2 if len(models) in (2, 4) else 3, 3.4 if len(models) in (2, 4) else 2.5)
    fig.suptitle(f"{basin}: before correction, on square-root axes")
    for ax, model in zip(axes, models, strict=True):
        pairs = pd.DataFrame({"sim": unseen[model], "obs": unseen[OBSERVED]})
        periods = dict(iter(pairs.groupby(unseen["period"], sort=False)))
        scatter(ax, periods, unseen[[OBSERVED, *models]].max(axis=None))
        ax.set_title(model)
    fig.supxlabel("Observed (m³/s)", fontsize=9)
    fig.supylabel("Simulated (m³/s)", fontsize=9)
    return fig


def _models(series: pd.DataFrame) -> list[str]:
    return [column for column in series if column not in SERIES_COLUMNS]
