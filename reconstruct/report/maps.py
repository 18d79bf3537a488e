"""The map of basins as data: their shapes, and each way to colour them."""

import warnings
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from reconstruct.archive.basin_table import published_scores
from reconstruct.evaluation.grade import GRADES
from reconstruct.report.colours import COLOURS, DIVERGING, GRADED, SEQUENTIAL
from reconstruct.report.contents import Contents
from reconstruct.report.numbers import number


class _Scale(NamedTuple):
    """The values that divide a map's classes, and the colour of each class."""

    edges: list[float]
    colours: list[str]


_EFFICIENCY = _Scale([0.3, 0.5, 0.65, 0.8], SEQUENTIAL)
_BIAS = _Scale([-25, -10, 10, 25], DIVERGING[::-1])
_SKILL = _Scale([0, 0.1, 0.33, 0.6], SEQUENTIAL)
_ICE = _Scale([0.1, 2, 10, 30], SEQUENTIAL)
_VERDICTS = {"passes": SEQUENTIAL[3], "fails": COLOURS["raw"]}

#: Each score's name, and its classes where they do not come from the values themselves.
_SCORES = {
    "nse": ("NSE", _EFFICIENCY),
    "kge": ("KGE", _EFFICIENCY),
    "pbias": ("PBIAS (%)", _BIAS),
    "rsr": ("RSR", _Scale([0.4, 0.5, 0.6, 0.7], SEQUENTIAL[::-1])),
    "r2": ("R²", _EFFICIENCY),
    "rmse": ("RMSE (m³/s)", None),
    "mae": ("MAE (m³/s)", None),
    "climatology_skill": ("Skill over climatology", _SKILL),
    "anomaly_correlation": ("Annual anomaly correlation", _EFFICIENCY),
    "high_flow_bias": ("High-flow bias (%)", _BIAS),
    "low_flow_bias": ("Low-flow bias (%)", _BIAS),
    "coverage": ("Band coverage", _Scale([0.75, 0.85, 0.95, 0.98], DIVERGING)),
    "interval_skill": ("Band skill over climatology", _SKILL),
}
DEPTH_NAMES = {
    "runoff_mm": "Annual",
    "djf_mm": "Dec-Feb",
    "mam_mm": "Mar-May",
    "jja_mm": "Jun-Aug",
    "son_mm": "Sep-Nov",
}
GRADE_COLOURS = dict(zip(GRADES, GRADED, strict=True))
_PERIOD_NAMES = {"test": "test years", "train": "training years"}


@dataclass(frozen=True)
class Colouring:
    """One way to colour the map: for each basin, its class in `legend` and its value as text.

    `marks` are 1 or -1 where a trend is significant.
    """

    group: str
    title: str
    legend: list[tuple[str, str]]
    classes: list[int]
    values: list[str]
    marks: list[int] | None = None


def _with_absent(legend: list[tuple[str, str]], classes: np.ndarray) -> list[tuple[str, str]]:
    return [*legend, ("no value", "#ffffff")] if (classes == len(legend)).any() else legend


def _numbers(
    group: str, title: str, series: pd.Series, scale: _Scale | None = None, marks: list[int] | None = None
) -> Colouring:
    values = series.to_numpy(float)
    known = np.isfinite(values)
    if scale is None:
        breaks = sorted({float(f"{edge:.2g}") for edge in np.quantile(values[known], [0.2, 0.4, 0.6, 0.8])})
        scale = _Scale(breaks, [SEQUENTIAL[round(at)] for at in np.linspace(0, 4, len(breaks) + 1)])
    edges = [f"{edge:,g}" for edge in scale.edges]
    names = [f"below {edges[0]}", *map(" to ".join, pairwise(edges)), f"{edges[-1]} or more"]
    classes = np.where(known, np.digitize(values, scale.edges), len(names))
    legend = _with_absent(list(zip(names, scale.colours, strict=True)), classes)
    return Colouring(group, title, legend, classes.tolist(), [number(value) for value in values], marks)


def _categories(group: str, title: str, series: pd.Series, colours: dict[str, str]) -> Colouring:
    classes = series.map({name: at for at, name in enumerate(colours)}).fillna(len(colours)).to_numpy(int)
    values = [value if isinstance(value, str) else "" for value in series]
    return Colouring(group, title, _with_absent(list(colours.items()), classes), classes.tolist(), values)


def colourings(contents: Contents) -> dict[str, Colouring]:
    """Return each way to colour the basins, by keys such as ``nse_daily_test`` and ``trend_jja_mm``."""
    basins, choices = contents.table("basins").set_index("basin"), {}
    if "grade" in basins:
        choices["grade"] = _categories("Overall", "Grade", basins["grade"], GRADE_COLOURS)
    skill = published_scores(contents.table("skill"))
    for (period, step), rows in skill.groupby(["period", "step"]) if len(skill) else ():
        where = f"{step}, {_PERIOD_NAMES.get(period, period)}"
        scores, group = rows.set_index("basin").reindex(basins.index), f"Scores: {where}"
        if "s_test" in scores:
            verdicts = scores["s_test"].map({True: "passes", False: "fails"})
            choices[f"s_test_{step}_{period}"] = _categories(group, f"S-test, {where}", verdicts, _VERDICTS)
        for score, (name, scale) in _SCORES.items():
            if score in scores and np.isfinite(scores[score].to_numpy(float)).any():
                choices[f"{score}_{step}_{period}"] = _numbers(
                    group, f"{name}, {where}", scores[score], scale
                )
    trends = contents.table("trends")
    for variable, name in DEPTH_NAMES.items() if len(trends) else ():
        rows = trends[trends["variable"] == variable].set_index("basin").reindex(basins.index)
        if rows["mean"].notna().any():
            choices[variable] = _numbers("Runoff depth", f"{name} runoff (mm)", rows["mean"])
        if (percent := rows["percent_per_decade"]).notna().any():
            marks = (np.sign(rows["slope_per_year"].fillna(0)) * rows["significant"]).astype(int).tolist()
            largest = float(f"{max(percent.abs().quantile(0.9), 3) / 1.5:.1g}")
            scale = _Scale([-largest, -largest / 4, largest / 4, largest], DIVERGING)
            title = f"{name} runoff trend (% a decade)"
            choices[f"trend_{variable}"] = _numbers("Trends", title, percent, scale, marks)
    choices["elevation_m"] = _numbers("Basins", "Mean elevation (m)", basins["elevation_m"])
    if basins["glacier_fraction"].any():
        choices["glacier"] = _numbers("Basins", "Glacier cover (%)", 100 * basins["glacier_fraction"], _ICE)
    return choices


@dataclass(frozen=True)
class MapShape:
    """A basin's rings of (lon, lat), a point inside it, and its area, which orders nested basins."""

    basin: str
    rings: list[np.ndarray]
    centre: tuple[float, float]
    area_km2: float


def shapes(contents: Contents) -> list[MapShape]:
    """Return the outlines, thinned to what a screen can show. A region across 180° stays in one piece."""
    import geopandas as gpd

    with warnings.catch_warnings():
        # GDAL wants a GeoPackage's name to end in .gpkg, but bytes in memory have no name.
        warnings.filterwarnings("ignore", ".*non conformant file extension")
        basins = gpd.read_file(contents.release.read("basins.gpkg"), columns=["basin", "area_km2"])
    outlines = basins.geometry.to_numpy()
    lon = shapely.get_coordinates(outlines)[:, 0]
    if np.ptp(lon % 360) < np.ptp(lon) - 1:
        outlines = shapely.transform(outlines, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]]))
    west, south, east, north = shapely.total_bounds(outlines)
    outlines = shapely.orient_polygons(shapely.simplify(outlines, max(east - west, north - south) / 4000))
    areas = basins["area_km2"].to_numpy()
    valid = shapely.make_valid(outlines)
    tree, thinned = shapely.STRtree(valid), []
    for basin, outline, whole, area in zip(basins["basin"], outlines, valid, areas, strict=True):
        rings = [
            shapely.get_coordinates(ring).round(5) for ring in shapely.get_rings(shapely.get_parts(outline))
        ]
        # A basin's mark goes on the part that no smaller basin hides.
        near = tree.query(whole, "intersects")
        visible = shapely.difference(whole, shapely.union_all(valid[near[areas[near] < area]]))
        centre = shapely.point_on_surface(whole if visible.is_empty else visible)
        thinned.append(MapShape(basin, rings, (centre.x, centre.y), float(area)))
    return thinned
