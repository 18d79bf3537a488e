"""The page's tables of all basins, as text ready to show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from reconstruct.archive.basin_table import finest_test_scores
from reconstruct.report.contents import Contents
from reconstruct.report.maps import GRADE_TITLES
from reconstruct.report.numbers import number
from reconstruct.report.verdicts import TESTED_NAMES

_Format = Callable[[Any], str]

SCORES: dict[str, tuple[str, _Format]] = {
    "nse": ("NSE", "{:.2f}".format),
    "kge": ("KGE", "{:.2f}".format),
    "pbias": ("PBIAS %", "{:z.1f}".format),
    "rsr": ("RSR", "{:.2f}".format),
    "s_test": ("S-test", lambda passes: "passes" if passes else "fails"),
    "climatology_skill": ("Over climatology", "{:z.2f}".format),
    "coverage": ("In interval %", lambda share: f"{100 * share:.0f}"),
}


@dataclass(frozen=True)
class Column:
    """A column of the basin table. Its `kind` says how its cells look, sort and are searched."""

    key: str
    heading: str
    kind: Literal["text", "number", "rating"]
    cells: list[str]


def basin_table(contents: Contents) -> list[Column]:
    """Return the columns that have something to tell."""
    basins = contents.table("basins").set_index("basin", drop=False)
    tested = finest_test_scores(contents.table("skill")).reindex(basins.index)
    trends = contents.trends.set_index("basin")
    annual = (trends.query("variable == 'runoff_mm'") if len(trends) else trends).reindex(basins.index)
    columns = []

    def add(table: pd.DataFrame, key: str, heading: str, kind: Any = "text", show: _Format = str) -> None:
        values = table[key].to_numpy(object, na_value=None).tolist() if key in table else []
        if any(value is not None for value in values):
            columns.append(
                Column(key, heading, kind, ["" if value is None else show(value) for value in values])
            )

    add(basins, "basin", "Basin")
    if (basins["name"] != basins["basin"]).any():
        add(basins, "name", "Name")
    for key, heading in GRADE_TITLES.items():
        add(basins, key, heading, "rating")
    add(annual, "percent_per_decade", "Trend %/decade", "number", "{:+z.1f}".format)
    if columns[-1].key == "percent_per_decade":
        for at, trend in enumerate(annual.itertuples()):
            columns[-1].cells[at] += " *" * trend.significant + " †" * trend.step_affected
    add(annual, "verdict", "Test of the trend", "rating")
    add(basins, "river_system", "River system")
    add(basins, "downstream", "Flows to")
    if "step" in tested and tested["step"].nunique() > 1:
        add(tested, "step", "Scored")
    for score, (heading, show) in SCORES.items():
        if score != "rsr":
            add(tested, score, heading, "text" if score == "s_test" else "number", show)
    filled = finest_test_scores(contents.table("skill"), "filled").reindex(basins.index)
    add(filled.add_prefix("filled_"), "filled_nse", "NSE, filled", "number", "{:.2f}".format)
    add(basins, "area_km2", "Area km²", "number", number)
    if basins["glacier_fraction"].max() >= 0.0005:
        add(basins, "glacier_fraction", "Ice %", "number", lambda share: f"{100 * share:.1f}")
    add(contents.mean_depths.reindex(basins.index), "runoff_mm", "Runoff mm", "number", number)
    return columns


def system_table(contents: Contents) -> list[list[str]]:
    """Return the median trend of each river system and season, with how many basins rise and fall."""
    systems = contents.table("river_systems")
    if (
        systems.empty
        or len(contents.table("basins")) < 2
        or systems["median_percent_per_decade"].isna().all()
    ):
        return []
    depths = {key: name.removesuffix(" runoff") for key, name in TESTED_NAMES.items() if key.endswith("_mm")}
    sums = {"area_km2": "Area km²", "volume_km3": "km³ a year"} if "area_km2" in systems else {}
    table = [
        [
            "River system",
            "Basins",
            *sums.values(),
            "Runoff mm",
            *(f"{name} trend" for name in depths.values()),
        ]
    ]
    for system, rows in systems.groupby("river_system"):
        by_variable = rows.set_index("variable").loc[list(depths)]
        trends = [
            ""
            if pd.isna(row.median_percent_per_decade)
            else f"{row.median_percent_per_decade:+z.1f}"
            + f" ▲{row.rising}" * (row.rising > 0)
            + f" ▼{row.falling}" * (row.falling > 0)
            for row in by_variable.itertuples()
        ]
        annual = by_variable.iloc[0]
        table.append(
            [
                str(system),
                str(annual["basins"]),
                *(number(annual[name]) for name in (*sums, "median")),
                *trends,
            ]
        )
    return table
