"""The page's figures in matplotlib, for notebooks and papers."""

import calendar
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib.dates
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline

from reconstruct.archive.published import Location, Published, outside_releases
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.settings import suggestion
from reconstruct.report.basin_charts import basin_charts
from reconstruct.report.chart import Chart
from reconstruct.report.contents import Contents, label
from reconstruct.report.figures.style import figure, save
from reconstruct.report.maps import Colouring, Shape, colourings, shapes

_WIDE = ("daily", "monthly", "annual", "scenarios")
_MAPS = ("grade", "nse_daily_test", "nse_monthly_test", "runoff_mm", "trend_runoff_mm")


def basin_figure(
    release: Published | Location,
    basin: str,
    kind: str | None = None,
    *,
    period: tuple[str, str] | None = None,
    observed: Mapping[str, Observations] | None = None,
) -> Figure:
    """Draw one of a basin's figures.

    Parameters
    ----------
    kind
        ``daily`` or ``monthly`` (the hydrograph, by default at the finest step), ``annual``, ``regime``,
        ``duration``, ``hypsometry``, ``glacier``, or for projections ``scenarios``.
    period
        The first and last day of a hydrograph. By default it shows the gauged years.
    observed
        Runoff in mm/day by basin, to show observations that the release does not hold.
    """
    contents = Contents(release, observed)
    charts = basin_charts(contents, basin)
    kind = kind or next(iter(charts))
    if kind not in charts:
        raise InputError(f"basin {basin} has no figure {kind!r}; {suggestion(kind, list(charts))}")
    chart = charts[kind]
    if period and chart.x_kind == "date":
        first, last = (np.datetime64(pd.Timestamp(day), "D").astype(int) for day in period)
        chart = replace(chart, views={"chosen": (first, last)})
    return _chart_figure(chart, kind, label(contents.basin(basin)))


def map_figure(release: Published | Location, colour: str | None = None) -> Figure:
    """Draw the basins, coloured by a key such as ``grade``, ``kge_daily_test`` or ``trend_jja_mm``."""
    contents = Contents(release)
    choices = colourings(contents)
    colour = colour or next(iter(choices))
    if colour not in choices:
        raise InputError(f"the map cannot be coloured by {colour!r}; {suggestion(colour, list(choices))}")
    return _map_figure(shapes(contents), choices[colour])


def save_figures(
    release: Published | Location,
    folder: Path | str,
    kind: str = "png",
    *,
    basins: Sequence[str] | None = None,
    observed: Mapping[str, Observations] | None = None,
) -> list[Path]:
    """Save the main maps and each basin's figures as ``png``, ``pdf`` or ``svg``, and list the files."""
    folder, paths = outside_releases(Path(folder)), []
    contents = Contents(release, observed)
    known = contents.release.manifest["basins"]
    rows = [contents.basin(basin) for basin in basins or known]
    outlines = shapes(contents)
    for key, colouring in colourings(contents).items():
        if key in _MAPS:
            save(_map_figure(outlines, colouring), path := folder / f"map_{key}.{kind}")
            paths.append(path)
    for row in rows:
        for name, chart in basin_charts(contents, row["basin"]).items():
            path = folder / "basins" / known[row["basin"]]["file"] / f"{name}.{kind}"
            save(_chart_figure(chart, name, label(row)), path)
            paths.append(path)
    return paths


def _chart_figure(chart: Chart, kind: str, basin: str) -> Figure:
    wide = kind in _WIDE
    fig, ax = figure(width="double" if wide else "single", height=3.3)
    draw(ax, chart)
    ax.set_title(
        textwrap.fill(f"{basin}: {chart.title.lower()}", 85 if wide else 42), loc="left", fontsize=10
    )
    fig.legend(
        loc="outside lower center",
        ncols=(4 if kind == "annual" else 5) if wide else 3,
        frameon=False,
        fontsize=8,
        columnspacing=1.2,
    )
    return fig


def draw(ax: Axes, chart: Chart) -> None:
    """Draw a chart on any axes."""

    def place(x: Any) -> np.ndarray:
        return np.asarray(x, "datetime64[D]") if chart.x_kind == "date" else np.asarray(x, float)

    for layer in chart.layers:
        x, y, base = (
            place(chart.x if layer.x is None else layer.x),
            np.asarray(layer.y, float),
            np.asarray(layer.base, float),
        )
        look: dict[str, Any] = {"color": layer.colour, "alpha": layer.opacity, "label": layer.label}
        stroke: dict[str, Any] = {
            "linestyle": layer.dash,
            "linewidth": layer.width * (0.55 if len(x) > 1000 else 0.85),
        }
        if layer.kind == "line":
            ax.plot(x, y, **look, **stroke)
        elif layer.kind == "points":
            ax.plot(x, y, "o", markersize=2.5, clip_on=chart.x_kind == "date", **look)
        elif layer.kind == "area":
            ax.fill_between(x, base, y, linewidth=0, **look)
        elif layer.kind == "bars":
            ax.barh(base, x, y - base, align="edge", edgecolor="white", linewidth=0.5, **look)
        elif layer.kind == "span":
            ax.axvspan(*x, linewidth=0, zorder=0, **look)
        else:
            ax.vlines(x, 0, 1, transform=ax.get_xaxis_transform(), **look, **stroke)
    ax.set(xlabel=chart.x_label, ylabel=chart.y_label)
    first, last = next(iter(chart.views.values()), chart.x[[0, -1]])
    ax.set_xlim(*place([first, last]))
    if chart.y_scale == "from_zero":
        shown = (chart.x >= first) & (chart.x <= last)
        tops = [np.asarray(layer.y)[shown] for layer in chart.layers if layer.x is None]
        ax.set_ylim(0, 1.04 * np.nanmax(np.concatenate(tops), initial=0) or 1)
    elif chart.y_scale == "log" and any((np.asarray(layer.y) > 0).any() for layer in chart.layers):
        ax.set_yscale("log", nonpositive="mask")
        if np.ptp(np.log10(ax.get_ylim())) < 3:
            ax.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("")
    if chart.x_kind == "month":
        ax.set_xticks(chart.x, [name[0] for name in calendar.month_abbr[1:]])
    elif chart.x_kind == "year":
        ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    elif chart.x_kind == "date":
        ax.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))


def _degrees(positive: str, negative: str) -> ticker.FuncFormatter:
    def show(value: float, _: int) -> str:
        value = (value + 180) % 360 - 180
        return f"{abs(round(value, 6)):g}°{positive if value >= 0 else negative}"

    return ticker.FuncFormatter(show)


def _map_figure(outlines: list[Shape], colouring: Colouring) -> Figure:
    fig, ax = figure(height=4.6)
    points = np.vstack([ring for shape in outlines for ring in (*shape.rings, np.array(shape.centre))])
    extent = np.ptp(points, axis=0).max()
    for at in sorted(range(len(outlines)), key=lambda at: -outlines[at].area_km2):
        shape = outlines[at]
        look: dict[str, Any] = {
            "facecolor": colouring.legend[colouring.classes[at]][1],
            "edgecolor": "0.25",
            "linewidth": 0.5,
        }
        if shape.rings and np.ptp(np.vstack(shape.rings), axis=0).max() > extent / 50:
            ax.add_patch(
                PathPatch(
                    Outline.make_compound_path(*(Outline(ring, closed=True) for ring in shape.rings)), **look
                )
            )
        else:
            ax.scatter(*shape.centre, s=60, zorder=2, **look)
        if colouring.marks and colouring.marks[at]:
            marker = "^" if colouring.marks[at] > 0 else "v"
            ax.plot(
                *shape.centre,
                marker,
                color="black",
                markeredgecolor="white",
                markeredgewidth=0.5,
                markersize=5,
            )
    ax.autoscale_view()
    ax.set_aspect(1 / np.cos(np.radians(points[:, 1].mean())), adjustable="datalim")
    ax.xaxis.set_major_formatter(_degrees("E", "W"))
    ax.yaxis.set_major_formatter(_degrees("N", "S"))
    ax.set_title(colouring.title, loc="left", fontsize=10)
    handles: list[Any] = [
        Patch(facecolor=colour, edgecolor="0.25", linewidth=0.5, label=name)
        for name, colour in colouring.legend
    ]
    if colouring.marks:
        handles += [
            Line2D(
                [], [], marker=marker, color="black", linestyle="", markersize=5, label=f"significant {way}"
            )
            for marker, way in (("^", "rise"), ("v", "fall"))
        ]
    fig.legend(handles=handles, loc="outside right center", frameon=False, fontsize=8)
    return fig
