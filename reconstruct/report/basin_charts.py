"""The charts of one basin."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from reconstruct.analysis.annual import annual_statistics, flow_duration
from reconstruct.core.filled_from import FilledFrom
from reconstruct.core.periods import Observations
from reconstruct.report.chart import Chart, Trace
from reconstruct.report.colours import COLOURS, PALETTE
from reconstruct.report.contents import Contents, TableRow

DISCHARGE = "Discharge (m³/s)"
_TESTS = ("periods", "trends", "change_points", "steps", "observed_trends")
_SOURCES = {"rain": "Rain", "snow": "Snowmelt", "ice": "Ice melt"}
_DURATION_LOOKS = {
    "discharge": Trace("line", "After correction", COLOURS["simulated"], width=1.8),
    "discharge_raw": Trace("line", "Before correction", COLOURS["raw"], dash="dashed", width=1.4),
    "observed": Trace("points", "Observed", COLOURS["observed"]),
}


def basin_charts(contents: Contents, basin: str, steps: Sequence[str] | None = None) -> dict[str, Chart]:
    """Return every chart that the release has the data for, with a hydrograph for each of `steps`."""
    row = contents.basin(basin)
    charts: dict[str, Chart | None]
    if contents.is_ensemble:
        charts = {"scenarios": _scenarios(contents, row)}
    else:
        observed = contents.observed(basin)
        charts = {
            step: _hydrograph(contents, row, observed, step) for step in steps or contents.release.steps
        }
        charts["annual"] = _annual(contents, row, observed)
        charts["regime"] = _regime(contents, row, observed)
        charts["duration"] = _duration(contents, row, observed)
    charts["glacier"] = _glacier(contents, row)
    charts["hypsometry"] = _hypsometry(contents, row)
    return {name: chart for name, chart in charts.items() if chart}


def _column(rows: list[TableRow], name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], float)


def _hydrograph(contents: Contents, row: TableRow, observed: Observations | None, step: str) -> Chart:
    days = contents.days[step]
    x = days.astype(int)
    flow, lower, upper = (
        contents.series(step, name, row["basin"])
        for name in ("discharge", "discharge_lower", "discharge_upper")
    )
    layers, ranges = [], {}
    for period, name in (("train", "Training"), ("test", "Test")):
        if row[f"{period}_start"]:
            ends = np.array([row[f"{period}_start"], row[f"{period}_end"]], "datetime64[D]").astype(int)
            first, last = np.clip(ends, x[0], x[-1]).tolist()
            if first < last:
                layers.append(Trace("span", f"{name} years", COLOURS[period], x=(first, last)))
                ranges[name] = first, last
    if lower is not None and upper is not None:
        layers.append(Trace("area", "90% prediction interval", COLOURS["band"], upper, lower))
    if observed:
        values = observed.values_on(days)
        if np.isfinite(values).any():
            layers.append(Trace("line", "Observed", COLOURS["observed"], values, width=1.0))
        means = observed[observed.days > 1]
        if step == "daily" and len(means):
            middle = means.start.astype(int) + means.days // 2
            layers.append(
                Trace("points", "Observed period means", COLOURS["observed"], means.value, x=middle)
            )
    source, filled = (
        contents.series(step, name, row["basin"]) for name in ("filled_from", "discharge_filled")
    )
    if source is not None and filled is not None and (estimated := source > FilledFrom.OBSERVED).any():
        layers.append(
            Trace(
                "line", "Filled from gauges", COLOURS["trend"], np.where(estimated, filled, np.nan), width=1.0
            )
        )
    layers.append(Trace("line", "Reconstructed", COLOURS["simulated"], flow, width=1.0))
    views = {"Gauged": (min(map(min, ranges.values())), max(map(max, ranges.values())))} if ranges else {}
    views |= dict(reversed(ranges.items())) | {"All years": (int(x[0]), int(x[-1]))}
    caption = ""
    if step == "daily" and row["gauge_step"] not in (None, "daily"):
        caption = f"The gauge reports {row['gauge_step']} means, so the daily values are unverified."
    title = f"{step.capitalize()} discharge"
    return Chart(title, "date", "", DISCHARGE, x, layers, views=views, caption=caption, wide=True)


def _verdict(test: TableRow) -> str:
    if (verdict := test.get("verdict")) == "contradicted":
        return "contradicted by the gauge, so do not rely on it"
    q = "q < 0.001" if test["q"] < 0.001 else f"q = {test['q']:.3f}"
    gauge = {"confirmed": ", and the gauge agrees", "unverified": ", and not verified by a gauge", None: ""}
    return f"{'significant' if test['significant'] else 'not significant'} ({q}){gauge[verdict]}"


def _annual(contents: Contents, row: TableRow, observed: Observations | None) -> Chart | None:
    basin = row["basin"]
    rows = contents.rows("annual", basin)
    years, runoff = _column(rows, "year"), _column(rows, "runoff_mm")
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
    return Chart(
        "Annual runoff", "year", "", "Runoff (mm a year)", years, layers, "free", caption=caption, wide=True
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
            yield f"Trend {10 * trend['slope_per_year']:+.1f} mm a decade, {_verdict(trend)}."
            if trend["step_affected"]:
                yield "A step at a splice in the forcing affects this trend."
    for change in tests["change_points"]:
        if change["year"] is not None:
            yield f"Change point in {change['year']:.0f}, {_verdict(change)}."
    for step in tests["steps"]:
        if step["significant"] and step["percent"]:
            yield f"Step of {step['percent']:+.0f}% at {step['splice']}."
    for shared in tests["observed_trends"]:
        simulated, observed = (10 * shared[f"{name}_slope_per_year"] for name in ("simulated", "observed"))
        yield (
            f"On the {shared['years']:.0f} whole gauged years the trend is {simulated:+.1f} mm a decade "
            f"simulated and {observed:+.1f} observed."
        )
        if shared.get("significant"):
            yield "They differ significantly."


def _by_month(values: np.ndarray, days: np.ndarray) -> np.ndarray:
    month = days.astype("datetime64[M]").astype(int) % 12
    with np.errstate(invalid="ignore"):
        return np.bincount(month, values, 12) / np.bincount(month, minlength=12)


def _regime(contents: Contents, row: TableRow, observed: Observations | None) -> Chart | None:
    days, flow = contents.days["monthly"], contents.series("monthly", "discharge", row["basin"])
    if flow is None:
        return None
    layers, base, shares = [], np.zeros(12), []
    lengths = pd.DatetimeIndex(days).days_in_month.to_numpy()
    for source, name in _SOURCES.items():
        part = contents.series("monthly", f"discharge_{source}", row["basin"])
        if part is not None and part.any():
            top = base + _by_month(part, days)
            layers.append(Trace("area", name, COLOURS[source], top, base, stacked=True))
            shares.append(f"{name.lower()} {(part @ lengths) / (flow @ lengths):.0%}")
            base = top
    layers.append(Trace("line", "Reconstructed", COLOURS["simulated"], _by_month(flow, days)))
    if observed and len(monthly := observed.monthly().on_axis(days)):
        same = _by_month(monthly.means_of(flow, days), monthly.start)
        name = "Reconstructed, in the gauged months"
        layers.append(Trace("line", name, COLOURS["observed"], same, dash="dashed", width=1))
        layers.append(
            Trace("points", "Observed", COLOURS["observed"], _by_month(monthly.value, monthly.start))
        )
    caption = f"Simulated shares of the flow: {', '.join(shares)}." if shares else ""
    return Chart("Seasonal regime", "month", "", DISCHARGE, np.arange(1, 13), layers, caption=caption)


def _duration(contents: Contents, row: TableRow, observed: Observations | None) -> Chart | None:
    rows, step = contents.rows("flow_duration", row["basin"]), contents.release.steps[0]
    if not rows:
        return None
    x = _column(rows, "exceedance_percent")
    curves: dict[str, np.ndarray] = {
        name: _column(rows, name) for name in ("discharge", "discharge_raw") if name in rows[0]
    }
    caption = f"From the {step} values of the whole period."
    if observed:
        observed = observed[observed.days == 1] if observed.step == "daily" else observed
        simulated = {name: contents.series(step, name, row["basin"]) for name in curves}
        samples = {
            name: observed.means_of(sim, contents.days[step])
            for name, sim in simulated.items()
            if sim is not None
        }
        samples["observed"] = observed.value
        curves = {name: flow_duration(sample, x.tolist()).to_numpy() for name, sample in samples.items()}
        caption = f"From the {observed.step} values of the gauged times, training and test."
    layers = [replace(_DURATION_LOOKS[name], y=curve) for name, curve in curves.items()]
    views = {"All": (0.0, 100.0)}
    return Chart("Flow duration", "number", "Time exceeded (%)", DISCHARGE, x, layers, "log", views, caption)


def _hypsometry(contents: Contents, row: TableRow) -> Chart | None:
    bands = contents.rows("bands", row["basin"])
    low, high = _column(bands, "lowest_m"), _column(bands, "highest_m")
    if (high == low).all():
        return None
    area, ice = 100 * _column(bands, "fraction"), 100 * _column(bands, "glacier_fraction")
    layers = [Trace("bars", "Basin", COLOURS["land"], high, low)]
    if ice.any():
        layers.append(Trace("bars", "Glacier", COLOURS["ice"], high, low, x=ice))
    views = {"All": (0.0, float(area.max() * 1.05))}
    return Chart(
        "Hypsometry", "number", "Share of the basin (%)", "Elevation (m)", area, layers, "free", views
    )


def _glacier(contents: Contents, row: TableRow) -> Chart | None:
    area = contents.series("yearly", "glacier_area_km2", row["basin"])
    if area is None or not np.nanmax(area):
        return None
    years = contents.axis("yearly", "year").to_numpy()
    single = Trace("line", "Simulated", COLOURS["ice"], area, width=1.8)
    layers = _by_scenario(contents, area) if contents.is_ensemble else [single]
    return Chart("Glacier area", "year", "", "Area (km²)", years, layers)


def _by_scenario(contents: Contents, values: np.ndarray) -> list[Trace]:
    """Show the median and the range of the climate models, from (scenario, climate_model, year)."""
    shading, lines, colours = [], [], cycle(PALETTE)
    scenarios = contents.axis("monthly", "scenario")
    if "historical" in scenarios:
        # Each scenario repeats the history, which is shown once. Their last shared year joins them.
        repeated = np.isclose(values, values[scenarios.get_loc("historical")], rtol=1e-3)
        repeated[scenarios == "historical"] = False
        values = np.where(repeated & np.roll(repeated, -1, axis=-1), np.nan, values)
    for name, runs in zip(scenarios, map(pd.DataFrame, values), strict=True):
        colour = COLOURS["neutral"] if name == "historical" else next(colours)
        shading.append(Trace("area", "", colour, runs.max().to_numpy(), runs.min().to_numpy(), opacity=0.15))
        lines.append(Trace("line", name, colour, runs.median().to_numpy()))
    return shading + lines


def _scenarios(contents: Contents, row: TableRow) -> Chart | None:
    flow, time = contents.series("monthly", "discharge", row["basin"]), contents.axis("monthly", "time")
    if flow is None:
        return None
    years, first, months = np.unique(time.year, return_index=True, return_counts=True)
    lengths = time.days_in_month.to_numpy()
    means = np.add.reduceat(flow * lengths, first, axis=-1) / np.add.reduceat(lengths, first)
    layers = _by_scenario(contents, np.where(months == 12, means, np.nan))
    caption = "Lines are medians of the climate models, and shading is their range."
    return Chart(
        "Annual mean discharge", "year", "", DISCHARGE, years, layers, "free", caption=caption, wide=True
    )
