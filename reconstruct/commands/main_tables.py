"""The main table of each command's result, which the console and a notebook both show."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from reconstruct.core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

    from reconstruct.archive.published import Published
    from reconstruct.commands.products import ProductRanking


@dataclass(frozen=True, eq=False)
class Table:
    """A table with its caption. A notebook shows at `most` so many rows."""

    caption: str
    rows: pd.DataFrame
    most: int = 14


def skill(release: Published) -> Table:
    from reconstruct.archive.basin_table import graded_test_scores
    from reconstruct.pipeline.study.study import run_record

    caption = "Skill on test years" + ", of the held-out fit" * ("final" in run_record(release).fits)
    return Table(caption, graded_test_scores(release.table("basins"), release.table("skill")))


def mean_flow_changes(release: Published) -> Table:
    from reconstruct.climate.settings import ProjectionRecord
    from reconstruct.core.records import build

    first, last = build(ProjectionRecord, release.description.run).baseline
    spread = release.table("flow_change_spread")
    period = spread["period"].max()
    mean = spread[(spread["statistic"] == "mean") & (spread["period"] == period)]
    return Table(
        f"Change in mean flow from {first}-{last} to {period}, and its 90% range (%)",
        mean.filter(["basin", "scenario", "models", "median", "lower", "upper"]).round(1),
    )


def product_rankings(result: ProductRanking) -> list[Table]:
    tables = (
        Table("Against stations (medians; the highest cri is the best)", result.weather),
        Table("Runoff on validation years (medians over basins; errors in mm/day)", result.streamflow),
    )
    return [table for table in tables if len(table.rows)]


def posteriors(summary: pd.DataFrame) -> Table:
    columns = ["basin", "errors", "r_hat", "ess", "period", "nse", "pbias", "total_coverage", "total_width"]
    return Table("Posteriors and their 90% prediction intervals (width in m3/s)", summary.filter(columns))


def forecasts(issued: pd.DataFrame) -> Table:
    return Table(
        "Forecasts and their 90% intervals in m3/s, and chances of passing thresholds",
        issued.filter(regex=r"^(?!model$|q[\d.]+$)"),
    )


def hindcast_scores(scores: pd.DataFrame) -> Table:
    accuracy = ["nse", "nse_linear", "nse_persistence", "kge", "peak_error"]
    shown = scores.set_index("lead").filter([*accuracy, "crps_skill", "reliability", "coverage"])
    basins = counted(scores["basin"].nunique(), "basin")
    return Table(f"Test scores: medians of {basins} (peak error in %)", shown.groupby("lead").median())


def left_out_scores(scores: pd.DataFrame) -> Table:
    by_source = scores.groupby("source")
    medians = by_source.median().assign(records=by_source.size())
    return Table("Median daily NSE of the gauges left out, taken as ungauged", medians)
