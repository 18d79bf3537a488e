"""A release's figures, for notebooks and papers."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reconstruct.archive.published import Location, Published, outside_releases
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations
from reconstruct.core.settings import suggestion
from reconstruct.report.basin_charts import basin_charts
from reconstruct.report.chart import Chart
from reconstruct.report.contents import Contents, label
from reconstruct.report.figures.against_gauge import FIGURES
from reconstruct.report.figures.charts import chart_figure
from reconstruct.report.figures.climate import projection_figures
from reconstruct.report.figures.map import basin_map
from reconstruct.report.figures.style import save
from reconstruct.report.maps import colourings
from reconstruct.report.outlines import shapes

log = logging.getLogger(__name__)

_PRINT_DPI = 300
_MAPS = (
    "grade",
    "grade_floods",
    "grade_low_flows",
    "nse_daily_test",
    "nse_monthly_test",
    "runoff_mm",
    "trend_runoff_mm",
)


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
    release : Published, path or URL
        One version.
    basin : str
    kind : str, optional
        ``daily`` or ``monthly`` (the hydrograph in m3/s, by default at the finest step), ``annual``,
        ``floods``, ``low_flows``, ``droughts``, ``regime``, ``duration``, ``hypsometry``, ``glacier``,
        ``scatter`` (against the gauge), ``baseflow``, or for projections ``scenarios``.
    period : (str, str), optional
        The first and last day, month or year of a hydrograph, ``scatter`` or ``baseflow``. By default they
        show the gauged years, and ``baseflow`` the last two of them.
    observed : dict, optional
        Runoff in mm/day by basin, as ``study.gauges[basin].runoff``, to show what the release does not hold.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If the release has no such basin or figure, or nothing in `period`.
    """
    contents = Contents(release, observed)
    if kind in FIGURES and (drawn := FIGURES[kind](contents, basin, period)):
        return drawn
    charts = basin_charts(contents, basin)
    kind = kind or next(iter(charts))
    if kind not in charts:
        others = [name for name in (*charts, *FIGURES) if name != kind]
        raise InputError(f"basin {basin} has no figure {kind!r}; {suggestion(kind, others)}")
    chart = _during(charts[kind], period) if period else charts[kind]
    return chart_figure(chart, label(contents.basin(basin)))


def _during(chart: Chart, period: tuple[str, str]) -> Chart:
    if chart.x_kind != "date":
        raise InputError("`period` goes with a hydrograph, daily or monthly, or with scatter or baseflow")
    # As in pandas, "2001" or "2001-06" at the end stands for its last day.
    ends = pd.Period(str(period[0]), "D"), pd.Period(str(period[1])).asfreq("D", "end")
    first, last = (end.ordinal for end in ends)
    start, end = chart.x[0], chart.x[-1] if chart.ends is None else chart.ends[-1] - 1
    if max(first, start) >= min(last, end):
        covered = "{} to {}".format(*np.array([start, end], "datetime64[D]"))
        raise InputError(f"the series has nothing from {period[0]} to {period[1]}; it covers {covered}")
    return replace(chart, views={"chosen": (first, last)})


def map_figure(release: Published | Location, colour: str | None = None) -> Figure:
    """Draw a map of a release's basins.

    Parameters
    ----------
    release : Published, path or URL
        One version.
    colour : str, optional
        What colours the basins, such as ``grade`` (the default), ``kge_daily_test`` or ``trend_jja_mm``.

    Returns
    -------
    matplotlib.figure.Figure

    Raises
    ------
    InputError
        If the release has no values for `colour`.
    """
    contents = Contents(release)
    choices = colourings(contents)
    colour = colour or next(iter(choices))
    if colour not in choices:
        raise InputError(f"the map cannot be coloured by {colour!r}; {suggestion(colour, list(choices))}")
    return basin_map(shapes(contents), choices[colour])


def save_figures(
    release: Published | Location,
    folder: Path | str,
    kind: str = "png",
    *,
    basins: Sequence[str] | None = None,
    observed: Mapping[str, Observations] | None = None,
) -> list[Path]:
    """Save a release's main maps and each basin's figures.

    Parameters
    ----------
    release : Published, path or URL
        One version.
    folder : path
        It gets ``map_<colour>.<kind>`` and ``basins/<basin>/<figure>.<kind>``. Projections add ``changes``,
        ``uncertainty``, ``taylor`` and ``importance``.
    kind : {"png", "pdf", "svg"}
    basins : sequence of str, optional
        Those whose figures are saved, by default all.
    observed : dict, optional
        Runoff in mm/day by basin, as ``study.gauges[basin].runoff``, to show what the release does not hold.

    Returns
    -------
    list of pathlib.Path

    Raises
    ------
    InputError
        If `folder` lies in a release, or `kind` or a basin is unknown.
    """
    folder, paths = outside_releases(Path(folder)), []
    contents = Contents(release, observed)
    wanted = [basins] if isinstance(basins, str) else basins or contents.release.description.basins
    rows = [contents.basin(basin) for basin in wanted]
    outlines = shapes(contents)
    for key, colouring in colourings(contents).items():
        if key in _MAPS:
            paths.append(folder / f"map_{key}.{kind}")
            save(basin_map(outlines, colouring), paths[-1], _PRINT_DPI)
    for name, drawn in projection_figures(contents.release).items():
        paths.append(folder / f"{name}.{kind}")
        save(drawn, paths[-1], _PRINT_DPI)
    for at, row in enumerate(rows, 1):
        log.info("Figures: basin %s (%d of %d)", row["basin"], at, len(rows))
        for name, drawn in _basin_figures(contents, row["basin"]):
            paths.append(folder / "basins" / row["file"] / f"{name}.{kind}")
            save(drawn, paths[-1], _PRINT_DPI)
    return paths


def _basin_figures(contents: Contents, basin: str) -> Iterator[tuple[str, Figure]]:
    for name, chart in basin_charts(contents, basin).items():
        yield name, chart_figure(chart, label(contents.basin(basin)))
    yield from ((name, drawn) for name, draw in FIGURES.items() if (drawn := draw(contents, basin, None)))
