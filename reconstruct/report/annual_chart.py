"""The chart of one basin's annual runoff, with its tests of change drawn and in words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reconstruct.analysis.annual import annual_statistics
from reconstruct.core.periods import Observations
from reconstruct.report.chart import Chart, Trace
from reconstruct.report.colours import COLOURS
from reconstruct.report.contents import Contents, TableRow, column
from reconstruct.report.verdicts import judgement

_TESTS = ("periods", "trends", "change_points", "steps", "observed_trends")


def annual_chart(contents: Contents, row: TableRow, observed: Observations | None) -> Chart | None:
    basin = row["basin"]
    rows = contents.rows("annual", basin)
    years, runoff = column(rows, "year"), column(rows, "runoff_mm")
    if np.isfinite(runoff).sum() < 2:
        return None
    layers = [Trace("line", "Reconstructed", COLOURS["simulated"], runoff)]
    if observed:
        measured = annual_statistics(observed, row["area_km2"])["runoff_mm"].reindex(years).to_numpy()
        if np.isfinite(measured).any():
            layers.append(Trace("points", "Observed", COLOURS["observed"], measured))
    tests = {table: contents.rows(table, basin, "runoff_mm") for table in _TESTS}
    layers += _test_traces(tests, years)
    caption = " ".join(_test_sentences(tests))
    if caption and contents.has_realisations:
        caption += " The straight lines are those of the realisations."
    return Chart(
        "Annual runoff", "year", "", "Runoff", years, layers, "free", caption=caption, wide=True, unit="mm"
    )


def _test_traces(tests: dict[str, list[TableRow]], years: np.ndarray) -> Iterator[Trace]:
    means = {
        change[side]: change[f"mean_{side}"] for change in tests["periods"] for side in ("earlier", "later")
    }
    if means:
        x = [float(year) for period in means for year in (*period.split("-"), np.nan)]
        y = [value for mean in means.values() for value in (mean, mean, np.nan)]
        yield Trace("line", "Period means", COLOURS["neutral"], y, x=x, width=2.2)
    for trend in tests["trends"]:
        if trend["q"] is not None:
            line = trend["level"] + trend["slope_per_year"] * (years - trend["middle_year"])
            yield Trace("line", "Sen's slope", COLOURS["trend"], line, dash="dashed", width=1.8)
    for change in tests["change_points"]:
        if change["year"] is not None:
            note, opacity = ("", 1) if change["significant"] else (" (not significant)", 0.4)
            yield Trace(
                "rule", f"Change point{note}", COLOURS["ice"], x=[change["year"] - 0.5], opacity=opacity
            )
    if tests["steps"]:
        dates = pd.DatetimeIndex([step["splice"] for step in tests["steps"]])
        at = (dates.year + (dates.day_of_year - 1) / 365 - 0.5).tolist()
        yield Trace("rule", "Splice in the forcing", COLOURS["observed"], x=at, dash="dotted")


def _test_sentences(tests: dict[str, list[TableRow]]) -> Iterator[str]:
    for trend in tests["trends"]:
        if trend["q"] is not None:
            yield f"Trend {10 * trend['slope_per_year']:+.1f} mm a decade, {judgement(trend)}."
            if trend["step_affected"]:
                yield "A step at a splice in the forcing affects this trend."
    for change in tests["change_points"]:
        if change["year"] is not None:
            yield f"Change point in {change['year']:.0f}, {judgement(change)}."
    for step in tests["steps"]:
        if step["significant"] and step["percent"]:
            yield f"Step of {step['percent']:+.0f}% at {step['splice']}."
    for shared in tests["observed_trends"]:
        simulated, observed = (10 * shared[f"{name}_slope_per_year"] for name in ("simulated", "observed"))
        yield (
            f"On the {shared['years']:.0f} whole gauged years Sen's slope is {simulated:+.1f} mm a decade "
            f"simulated and {observed:+.1f} observed."
        )
        if shared.get("significant"):
            yield "They differ significantly."
