"""The page's tables, as text ready to show."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from reconstruct.archive.basin_table import finest_test_scores
from reconstruct.evaluation.grade import GRADES, USES
from reconstruct.report.contents import Contents, TableRow
from reconstruct.report.maps import DEPTH_NAMES
from reconstruct.report.numbers import number

_Format = Callable[[Any], str]

_SCORES: dict[str, tuple[str, _Format]] = {
    "nse": ("NSE", "{:.2f}".format),
    "kge": ("KGE", "{:.2f}".format),
    "pbias": ("PBIAS %", "{:z.1f}".format),
    "rsr": ("RSR", "{:.2f}".format),
    "s_test": ("S-test", lambda passes: "passes" if passes else "fails"),
    "climatology_skill": ("Over climatology", "{:z.2f}".format),
    "coverage": ("In band", "{:.0%}".format),
}
_SERIES = {
    "corrected": "published",
    "raw": "before correction",
    "hbv": "HBV alone",
    "filled": "filled from neighbours",
    "move1": "MOVE.1",
}
_NOTES = {
    "ice_history": "Ice",
    "forcing_drift": "Forcing",
    "unlike_training": "Unlike the pretraining basins",
}


@dataclass(frozen=True)
class Column:
    """A column of the basin table: each cell's text, and for numbers what it sorts by."""

    key: str
    heading: str
    cells: list[str]
    order: list[float | None] | None = None


def basin_table(contents: Contents) -> list[Column]:
    """Return the columns that have something to tell."""
    basins = contents.table("basins").set_index("basin", drop=False)
    tested = finest_test_scores(contents.table("skill")).reindex(basins.index)
    trends = contents.table("trends").set_index("basin")
    annual = (trends.query("variable == 'runoff_mm'") if len(trends) else trends).reindex(basins.index)
    columns = []

    def add(table: pd.DataFrame, key: str, heading: str, show: _Format | None = None) -> None:
        values = table[key].to_numpy(object, na_value=None).tolist() if key in table else []
        if any(value is not None for value in values):
            cells = ["" if value is None else (show or str)(value) for value in values]
            order = [None if value is None else float(value) for value in values] if show else None
            columns.append(Column(key, heading, cells, order))

    add(basins, "basin", "Basin")
    if (basins["name"] != basins["basin"]).any():
        add(basins, "name", "Name")
    add(basins, "river_system", "River system")
    add(basins, "downstream", "Flows to")
    ranks = basins.filter(regex="^grade").map(GRADES.index)
    headings = {"grade": "Grade"} | {f"grade_{name}": f"For {use.title}" for name, use in USES.items()}
    for key, heading in headings.items():
        add(ranks, key, heading, lambda rank: GRADES[int(rank)])
    if "step" in tested and tested["step"].nunique() > 1:
        add(tested, "step", "Scored")
    for score, (heading, show) in _SCORES.items():
        if score != "rsr":
            add(tested, score, heading, show)
    filled = finest_test_scores(contents.table("skill"), "filled").reindex(basins.index)
    add(filled.add_prefix("filled_"), "filled_nse", "NSE, filled", "{:.2f}".format)
    add(basins, "area_km2", "Area km²", number)
    if basins["glacier_fraction"].any():
        add(basins, "glacier_fraction", "Ice", "{:.1%}".format)
    add(annual, "mean", "Runoff mm", number)
    add(annual, "percent_per_decade", "Trend %/decade", "{:+z.1f}".format)
    if columns[-1].key == "percent_per_decade":
        for at, row in enumerate(annual.itertuples()):
            drifts = row.Index in contents.contradicted
            columns[-1].cells[at] += (
                " *" * (row.significant and not drifts) + " †" * row.step_affected + " ‡" * drifts
            )
    return columns


def skill_table(contents: Contents, basin: str) -> list[list[str]]:
    """Return one basin's scores, test years first, under a row of headings."""
    rows = sorted(contents.rows("skill", basin), key=lambda row: row["period"] != "test")
    if not rows:
        return []
    scores = {key: look for key, look in _SCORES.items() if key in rows[0]}
    return [["Years", "Step", "Series", *(heading for heading, _ in scores.values())]] + [
        [
            row["period"].replace("train", "training"),
            row["step"],
            _SERIES.get(row["series"]) or row["series"],
            *("" if row[key] is None else show(row[key]) for key, (_, show) in scores.items()),
        ]
        for row in rows
    ]


def basin_facts(row: TableRow, bands: list[TableRow]) -> list[str]:
    facts = [f"{number(row['area_km2'])} km², mean elevation {row['elevation_m']:,.0f} m"]
    if all(band["lowest_m"] == band["highest_m"] for band in bands):
        facts[0] += " (no relief data)"
    if row["glacier_fraction"]:
        facts[0] += f", {row['glacier_fraction']:.1%} ice"
    if row.get("grade"):
        uses = [
            f"{row[key]} for {use.title}" for name, use in USES.items() if (key := f"grade_{name}") in row
        ]
        facts.append("; ".join([f"Grade: {row['grade']}", *uses]))
    if row.get("baseflow_index") is not None:
        facts.append(f"Baseflow index {row['baseflow_index']:.2f}")
    if row.get("downstream"):
        facts.append(f"It lies inside basin {row['downstream']}")
    facts += [f"{topic}: {row[key]}" for key, topic in _NOTES.items() if row.get(key)]
    if row["observations"] == "restricted":
        facts.append("The gauge's observations are restricted, and are not in the release")
    return [f"{fact}." for fact in facts]


def system_table(contents: Contents) -> list[list[str]]:
    """Return the median trend of each river system and season, with how many basins rise and fall."""
    systems = contents.table("river_systems")
    if (
        systems.empty
        or len(contents.table("basins")) < 2
        or systems["median_percent_per_decade"].isna().all()
    ):
        return []
    sums = {"area_km2": "Area km²", "volume_km3": "km³ a year"} if "area_km2" in systems else {}
    table = [
        [
            "River system",
            "Basins",
            *sums.values(),
            "Runoff mm",
            *(f"{name} trend" for name in DEPTH_NAMES.values()),
        ]
    ]
    for system, rows in systems.groupby("river_system"):
        by_variable = rows.set_index("variable").loc[list(DEPTH_NAMES)]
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
