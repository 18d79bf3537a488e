"""A `Chart` in matplotlib, as ``assets/chart.js`` draws it on the page."""

import calendar
import textwrap
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reconstruct.report.chart import Chart, Trace
from reconstruct.report.figures.style import figure, legend_below, plain_log_scale, styled


@styled
def chart_figure(chart: Chart, basin: str) -> Figure:
    fig, ax = figure(width="double" if chart.wide else "single", height=3.3)
    chart = replace(chart, layers=[layer for layer in chart.layers if not layer.optional])
    for layer in chart.layers:
        _draw(ax, chart, layer)
    _scale(ax, chart)
    title = textwrap.fill(f"{basin}: {chart.title.lower()}", 85 if chart.wide else 42)
    ax.set(
        title=title, xlabel=_titled(chart.x_label, chart.x_unit), ylabel=_titled(chart.y_label, chart.unit)
    )
    named = sum(bool(layer.label) for layer in chart.layers)
    legend_below(fig, (named if named <= 5 else 4) if chart.wide else 2)
    return fig


def _titled(quantity: str, unit: str) -> str:
    return f"{quantity} ({unit})" if unit else quantity


def _placed(chart: Chart, x: Any) -> np.ndarray:
    return np.asarray(x, "datetime64[D]" if chart.x_kind == "date" else float)


def _draw(ax: Axes, chart: Chart, layer: Trace) -> None:
    x = _placed(chart, chart.x if layer.x is None else layer.x)
    y, base = np.asarray(layer.y, float), np.asarray(layer.base, float)
    if chart.ends is not None and layer.x is None:
        x = _placed(chart, np.column_stack([chart.x, chart.ends]).ravel())
        y, base = y.repeat(2), base.repeat(2)
    look: dict[str, Any] = {"color": layer.colour, "alpha": layer.opacity, "label": layer.label}
    stroke: dict[str, Any] = {
        "linestyle": layer.dash,
        "linewidth": layer.width * (0.55 if len(x) > 1000 else 0.85),
    }
    match layer.kind:
        case "line":
            ax.plot(x, y, **look, **stroke)
        case "points":
            ax.plot(x, y, "o", markersize=2.5, clip_on=chart.x_kind == "date", **look)
        case "area":
            first, last = np.searchsorted(x, _placed(chart, chart.first_view))
            # Unlike a line, an area is drawn whole even where little of it is in view.
            shown = slice(max(first - 1, 0), last + 1)
            ax.fill_between(x[shown], base[shown], y[shown], linewidth=0, **look)
        case "span":
            ax.axvspan(*x, linewidth=0, zorder=0, **look)
        case "rule":
            ax.vlines(x, 0, 1, transform=ax.get_xaxis_transform(), **look, **stroke)


def _scale(ax: Axes, chart: Chart) -> None:
    first, last = chart.first_view
    ax.set_xlim(*_placed(chart, [first, last]))
    if chart.y_scale == "from_zero":
        highest = 0.0
        for layer in chart.layers:
            x = np.asarray(chart.x if layer.x is None else layer.x)
            if layer.y is not None:
                highest = np.nanmax(np.asarray(layer.y)[(x >= first) & (x <= last)], initial=highest)
        ax.set_ylim(0, 1.04 * highest or 1)
    elif chart.y_scale == "log" and any((np.asarray(layer.y) > 0).any() for layer in chart.layers):
        plain_log_scale(ax)
    if chart.x_kind == "month":
        ax.set_xticks(chart.x, [name[0] for name in calendar.month_abbr[1:]])
    elif chart.x_kind == "return_period":
        ax.set_xscale("log")
        ax.set_xticks(chart.x, [f"{years:g}" for years in chart.x])
        ax.set_xticks([], minor=True)
    elif chart.x_kind == "year":
        ax.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
