"""The charts of one basin."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reconstruct.analysis.annual import flow_duration
from reconstruct.core.periods import Observations
from reconstruct.evaluation.climatology import month_of
from reconstruct.report.annual_chart import annual_chart
from reconstruct.report.chart import Chart, Trace
from reconstruct.report.colours import COLOURS
from reconstruct.report.contents import Contents, TableRow, column
from reconstruct.report.hydrograph import M3S, hydrograph
from reconstruct.report.scenario_chart import by_scenario, scenario_chart

_SOURCES = {"rain": "Rain", "snow": "Snowmelt", "ice": "Ice melt"}
#: For each chart of frequencies, the statistics that it can show, with its title and its quantity.
_FREQUENCIES = {
    "floods": {
        "max_1day": ("Flood frequency", "Highest daily mean"),
        "max_1month": ("Flood frequency", "Highest monthly mean"),
    },
    "low_flows": {
        "min_7day": ("Low-flow frequency", "Lowest 7-day mean"),
        "min_1month": ("Low-flow frequency", "Lowest monthly mean"),
    },
    "droughts": {"drought_days": ("Drought frequency", "Longest drought")},
}
_DURATION_LOOKS = {
    "discharge": Trace("line", "After correction", COLOURS["simulated"], width=1.8),
    "discharge_raw": Trace("line", "Before correction", COLOURS["raw"], dash="dashed", width=1.4),
    "observed": Trace("points", "Observed", COLOURS["observed"]),
}


def basin_charts(
    contents: Contents, basin: str, steps: Sequence[str] | None = None, daily_spreads: bool = True
) -> dict[str, Chart]:
    """Return every chart that the release has the data for, with a hydrograph for each of `steps`.

    Without `daily_spreads`, only the monthly one has GLUE's spread and the filled series' interval.
    """
    row = contents.basin(basin)
    charts: dict[str, Chart | None]
    if contents.is_ensemble:
        charts = {"scenarios": scenario_chart(contents, row)}
    else:
        observed = contents.observed(basin)
        charts = {
            step: hydrograph(contents, row, observed, step, spreads=daily_spreads or step == "monthly")
            for step in steps or contents.release.steps
        }
        charts["annual"] = annual_chart(contents, row, observed)
        charts |= {name: _frequency(contents, row, statistics) for name, statistics in _FREQUENCIES.items()}
        charts["regime"] = _regime(contents, row, observed)
        charts["duration"] = _duration(contents, row, observed)
    charts["glacier"] = _glacier(contents, row)
    charts["hypsometry"] = _hypsometry(contents, row)
    return {name: chart for name, chart in charts.items() if chart}


def _by_month(values: np.ndarray, days: np.ndarray) -> np.ndarray:
    month = month_of(days)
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
    return Chart(
        "Seasonal regime", "month", "", "Discharge", np.arange(1, 13), layers, caption=caption, unit=M3S
    )


def _duration(contents: Contents, row: TableRow, observed: Observations | None) -> Chart | None:
    rows, step = contents.rows("flow_duration", row["basin"]), contents.release.steps[0]
    if not rows:
        return None
    x = column(rows, "exceedance_percent")
    curves: dict[str, np.ndarray] = {
        name: column(rows, name) for name in ("discharge", "discharge_raw") if name in rows[0]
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
        caption = f"From the {observed.step} values of all gauged times."
    layers = [replace(_DURATION_LOOKS[name], y=curve) for name, curve in curves.items()]
    views = {"All": (0.0, 100.0)}
    return Chart(
        "Flow duration",
        "number",
        "Time exceeded",
        "Discharge",
        x,
        layers,
        "log",
        views,
        caption,
        unit=M3S,
        x_unit="%",
    )


def _frequency(contents: Contents, row: TableRow, statistics: dict[str, tuple[str, str]]) -> Chart | None:
    """Show one statistic of ``extremes.csv`` by return period, beside the gauge's."""
    rows = [line for line in contents.rows("extremes", row["basin"]) if line["statistic"] in statistics]
    if not np.isfinite(value := column(rows, "value")).any():
        return None
    layers = [
        Trace("area", "90% interval", COLOURS["band"], column(rows, "upper"), column(rows, "lower")),
        Trace("line", "Reconstructed", COLOURS["simulated"], value, width=1.8),
    ]
    caption = "From the realisations. No gauge has enough whole years to check it."
    if np.isfinite(gauge := column(rows, "observed")).any():
        layers += [
            Trace(
                "line", "In the gauged years", COLOURS["observed"], column(rows, "simulated"), dash="dashed"
            ),
            Trace("points", "Observed", COLOURS["observed"], gauge),
        ]
        caption = (
            f"Lines are from the realisations. Compare the dots with the dashed line: both rest on the same "
            f"{rows[0]['gauged_years']:.0f} years{', training years included' * bool(row['train_start'])}."
        )
        if row["observations"] == "restricted":
            caption += " The gauge's figures are rounded to two digits."
    title, quantity = statistics[rows[0]["statistic"]]
    return Chart(
        title,
        "return_period",
        "Return period",
        quantity,
        column(rows, "return_period"),
        layers,
        caption=caption,
        unit=rows[0]["unit"].replace("m3 s-1", M3S),
        x_unit="years",
    )


def _hypsometry(contents: Contents, row: TableRow) -> Chart | None:
    bands = contents.rows("bands", row["basin"])
    low, high = column(bands, "lowest_m"), column(bands, "highest_m")
    if (high == low).all():
        return None
    shares = {"Basin": ("fraction", "land"), "Glacier": ("glacier_fraction", "ice")}
    layers = [
        Trace("area", name, COLOURS[colour], share, np.zeros(len(low)), stacked=True)
        for name, (heading, colour) in shares.items()
        if (share := 100 * column(bands, heading)).any()
    ]
    return Chart(
        "Hypsometry",
        "number",
        "Elevation",
        "Share of the basin",
        low,
        layers,
        unit="%",
        x_unit="m",
        ends=high,
    )


def _glacier(contents: Contents, row: TableRow) -> Chart | None:
    area = contents.series("yearly", "glacier_area_km2", row["basin"])
    if area is None or not np.nanmax(area):
        return None
    years = contents.axis("yearly", "year").to_numpy()
    single = Trace("line", "Simulated", COLOURS["ice"], area, width=1.8)
    layers = by_scenario(contents, area) if contents.is_ensemble else [single]
    return Chart("Glacier area", "year", "", "Area", years, layers, unit="km²")
