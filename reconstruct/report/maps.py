"""Each way to colour the map of basins."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from reconstruct.archive.basin_table import published_scores
from reconstruct.evaluation.grade import GRADES, USES
from reconstruct.report.colours import COLOURS, DIVERGING, GRADED, SEQUENTIAL, VERDICT_COLOURS
from reconstruct.report.contents import Contents
from reconstruct.report.numbers import number
from reconstruct.report.verdicts import TESTED_NAMES


class _Scale(NamedTuple):
    """The values that divide a map's classes, and the colour of each class."""

    edges: list[float]
    colours: list[str]


_EFFICIENCY = _Scale([0.3, 0.5, 0.65, 0.8], SEQUENTIAL)
_BIAS = _Scale([-25, -10, 10, 25], DIVERGING)
#: Unlike the other biases, PBIAS is positive for too little water.
_PBIAS = _Scale(_BIAS.edges, DIVERGING[::-1])
_SKILL = _Scale([0, 0.1, 0.33, 0.6], SEQUENTIAL)
_ICE = _Scale([0.1, 2, 10, 30], SEQUENTIAL)
_S_TEST = {"passes": SEQUENTIAL[3], "fails": COLOURS["raw"]}

#: Each score's name, and its classes where they do not come from the values themselves.
_SCORES = {
    "nse": ("NSE", _EFFICIENCY),
    "kge": ("KGE", _EFFICIENCY),
    "pbias": ("PBIAS (%)", _PBIAS),
    "rsr": ("RSR", _Scale([0.4, 0.5, 0.6, 0.7], SEQUENTIAL[::-1])),
    "r2": ("R²", _EFFICIENCY),
    "rmse": ("RMSE (m³/s)", None),
    "mae": ("MAE (m³/s)", None),
    "climatology_skill": ("Skill over climatology", _SKILL),
    "anomaly_correlation": ("Annual anomaly correlation", _EFFICIENCY),
    "high_flow_bias": ("High-flow bias (%)", _BIAS),
    "low_flow_bias": ("Low-flow bias (%)", _BIAS),
    "coverage": ("Share in the 90% interval", _Scale([0.75, 0.85, 0.95, 0.98], DIVERGING)),
    "interval_skill": ("Interval skill over climatology", _SKILL),
}
GRADE_COLOURS = dict(zip(GRADES, GRADED, strict=True))
_PERIOD_NAMES = {"test": "test years", "train": "training years"}
#: What each column of grades is for.
GRADE_TITLES = {"grade": "Grade"} | {f"grade_{name}": f"For {use.title}" for name, use in USES.items()}


class Mark(NamedTuple):
    """A sign on a basin, by the names that Bokeh and matplotlib have for its shape."""

    bokeh: str
    matplotlib: str
    fill: str


MARKS = {
    "significant rise, confirmed": Mark("triangle", "^", "black"),
    "significant fall, confirmed": Mark("inverted_triangle", "v", "black"),
    "significant rise, unverified": Mark("triangle", "^", "white"),
    "significant fall, unverified": Mark("inverted_triangle", "v", "white"),
    "not significant, confirmed": Mark("circle", ".", "black"),
    "contradicted by the gauge": Mark("x", "x", "black"),
}


@dataclass(frozen=True)
class Colouring:
    """One way to colour the map: for each basin, its class in `legend` and its value as text.

    A map of trends has `marks`: what each basin's test found, in words that may be a key of `MARKS`.
    """

    group: str
    title: str
    legend: list[tuple[str, str]]
    classes: list[int]
    values: list[str]
    marks: list[str] | None = None


def _with_absent(legend: list[tuple[str, str]], classes: np.ndarray) -> list[tuple[str, str]]:
    return [*legend, ("no value", "#ffffff")] if (classes == len(legend)).any() else legend


def _numbers(
    group: str, title: str, series: pd.Series, scale: _Scale | None = None, marks: list[str] | None = None
) -> Colouring:
    values = series.to_numpy(float)
    known = np.isfinite(values)
    if scale is None:
        breaks = sorted({float(f"{edge:.2g}") for edge in np.quantile(values[known], [0.2, 0.4, 0.6, 0.8])})
        scale = _Scale(breaks, [SEQUENTIAL[round(at)] for at in np.linspace(0, 4, len(breaks) + 1)])
    edges = [f"{edge:g}" for edge in scale.edges]
    names = [f"below {edges[0]}", *map(" to ".join, pairwise(edges)), f"{edges[-1]} or more"]
    classes = np.where(known, np.digitize(values, scale.edges), len(names))
    legend = _with_absent(list(zip(names, scale.colours, strict=True)), classes)
    return Colouring(group, title, legend, classes.tolist(), [number(value) for value in values], marks)


def _categories(group: str, title: str, series: pd.Series, colours: dict[str, str]) -> Colouring:
    classes = series.map({name: at for at, name in enumerate(colours)}).fillna(len(colours)).to_numpy(int)
    values = [value if isinstance(value, str) else "" for value in series]
    return Colouring(group, title, _with_absent(list(colours.items()), classes), classes.tolist(), values)


def _finding(verdict: str, significant: bool, slope: float) -> str:
    if pd.isna(slope):
        return ""
    if verdict == "contradicted":
        return "contradicted by the gauge"
    change = "significant rise" if slope > 0 else "significant fall"
    return f"{change if significant else 'not significant'}, {verdict}"


def _trend_colourings(trends: pd.DataFrame, basins: pd.Index) -> dict[str, Colouring]:
    choices = {}
    for variable, name in TESTED_NAMES.items() if len(trends) else ():
        rows = trends[trends["variable"] == variable].set_index("basin").reindex(basins)
        if (percent := rows["percent_per_decade"]).notna().any():
            marks = list(map(_finding, rows["verdict"], rows["significant"], rows["slope_per_year"]))
            largest = float(f"{max(percent.abs().quantile(0.9), 3) / 1.5:.1g}")
            scale = _Scale([-largest, -largest / 4, largest / 4, largest], DIVERGING)
            title = f"{name}: trend (% a decade)"
            choices[f"trend_{variable}"] = _numbers("Trends", title, percent, scale, marks)
            choices[f"verdict_{variable}"] = _categories(
                "What the gauges say of the trends",
                f"{name}: verdict on the trend",
                rows["verdict"],
                VERDICT_COLOURS,
            )
    return choices


def colourings(contents: Contents) -> dict[str, Colouring]:
    """Return each way to colour the basins, by keys such as ``nse_daily_test`` and ``trend_jja_mm``."""
    basins, choices = contents.table("basins").set_index("basin"), {}
    for key, title in GRADE_TITLES.items():
        if key in basins:
            choices[key] = _categories(
                "Grades", title.replace("For", "Grade for"), basins[key], GRADE_COLOURS
            )
    choices |= _trend_colourings(contents.trends, basins.index)
    depths = contents.mean_depths.reindex(basins.index)
    for variable, name in TESTED_NAMES.items():
        if variable in depths and depths[variable].notna().any():
            choices[variable] = _numbers("Runoff depth", f"{name} (mm)", depths[variable])
    skill = published_scores(contents.table("skill"))
    for (period, step), rows in skill.groupby(["period", "step"]) if len(skill) else ():
        where = f"{step}, {_PERIOD_NAMES.get(period, period)}"
        scores, group = rows.set_index("basin").reindex(basins.index), f"Scores: {where}"
        if "s_test" in scores:
            verdicts = scores["s_test"].map({True: "passes", False: "fails"})
            choices[f"s_test_{step}_{period}"] = _categories(group, f"S-test, {where}", verdicts, _S_TEST)
        for score, (name, scale) in _SCORES.items():
            if score in scores and np.isfinite(scores[score].to_numpy(float)).any():
                choices[f"{score}_{step}_{period}"] = _numbers(
                    group, f"{name}, {where}", scores[score], scale
                )
    choices["elevation_m"] = _numbers("Basins", "Mean elevation (m)", basins["elevation_m"])
    if basins["glacier_fraction"].any():
        choices["glacier"] = _numbers("Basins", "Glacier cover (%)", 100 * basins["glacier_fraction"], _ICE)
    return choices
