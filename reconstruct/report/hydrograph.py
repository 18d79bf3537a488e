"""The chart of one basin's discharge through time."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from reconstruct.core.filled_from import FilledFrom
from reconstruct.core.periods import Observations, period_bounds
from reconstruct.report.chart import Chart, Trace
from reconstruct.report.colours import COLOURS
from reconstruct.report.contents import Contents, TableRow

M3S = "m³/s"
PERIOD_NAMES = {"train": "Training", "test": "Test"}
#: What each bit of ``filled_from`` says informed a value.
ORIGINS = {
    FilledFrom.OBSERVED: "observations",
    FilledFrom.OBSERVED_MEAN: "the gauge's longer means",
    FilledFrom.OWN_GAUGE: "the gauge before or after",
    FilledFrom.UPSTREAM: "gauges upstream",
    FilledFrom.DOWNSTREAM: "gauges downstream",
    FilledFrom.NEARBY: "gauges nearby",
}

_Series = Callable[[str], np.ndarray | None]


def hydrograph(
    contents: Contents, row: TableRow, observed: Observations | None, step: str, spreads: bool = True
) -> Chart:
    """Describe the daily or monthly chart. `spreads` are GLUE's, and the interval of the filled series."""
    days = contents.days[step]
    x = days.astype(int)
    ends = period_bounds(days, "monthly")[1].astype(int) if step == "monthly" else None
    whole = int(x[0]), int(x[-1] + 1 if ends is None else ends[-1])
    series = partial(contents.series, step, basin=row["basin"])
    layers, ranges = [], {}
    for period, name in PERIOD_NAMES.items():
        if row[f"{period}_start"]:
            dates = np.array([row[f"{period}_start"], row[f"{period}_end"]], "datetime64[D]").astype(int)
            first, after = np.clip(np.add(dates, [0, 1]), *whole).tolist()
            if first < after:
                layers.append(Trace("span", f"{name} years", COLOURS[period], x=(first, after)))
                ranges[name] = first, after
    if (upper := series("discharge_upper")) is not None:
        layers.append(
            Trace("area", "90% prediction interval", COLOURS["band"], upper, series("discharge_lower"))
        )
    if spreads and (upper := series("glue_p95")) is not None:
        lower = series("glue_p05")
        layers.append(
            Trace("area", "GLUE, 5 to 95%", COLOURS["glue"], upper, lower, opacity=0.5, optional=True)
        )
    layers += _observed(observed, days, step) if observed else []
    layers += _filled(series, spreads)
    layers.append(Trace("line", "Reconstructed", COLOURS["simulated"], series("discharge"), width=1.0))
    views = {"Gauged": (min(map(min, ranges.values())), max(map(max, ranges.values())))} if ranges else {}
    views |= dict(reversed(ranges.items())) | {"All years": whole}
    caption = ""
    if step == "daily" and row["gauge_step"] not in (None, "daily"):
        caption = f"The gauge reports {row['gauge_step']} means, so the daily values are unverified."
    if observed is None and row["observations"] == "restricted":
        caption = f"{caption} The gauge's observations are restricted, so they are not shown.".strip()
    title = f"{step.capitalize()} discharge"
    return Chart(
        title,
        "date",
        "",
        "Discharge",
        x,
        layers,
        views=views,
        caption=caption,
        wide=True,
        unit=M3S,
        ends=ends,
    )


def _observed(observed: Observations, days: np.ndarray, step: str) -> Iterator[Trace]:
    if np.isfinite(values := observed.values_on(days)).any():
        yield Trace("line", "Observed", COLOURS["observed"], values, width=1.0)
    if step == "daily" and len(means := observed[observed.days > 1]):
        # Each mean is drawn over its own days.
        period = np.searchsorted(means.start, days, side="right") - 1
        values = np.where((period >= 0) & (days < means.end[period]), means.value[period], np.nan)
        yield Trace("line", "Observed period means", COLOURS["observed"], values)


def _filled(series: _Series, with_interval: bool) -> Iterator[Trace]:
    """Show the filled series where it is neither an observation nor the reconstruction."""
    origin = series("filled_from")
    if origin is None or not (estimated := origin > FilledFrom.OBSERVED).any():
        return

    def estimates(name: str) -> np.ndarray | None:
        values = series(name)
        return None if values is None else np.where(estimated, values, np.nan)

    if with_interval and (upper := estimates("discharge_filled_upper")) is not None:
        lower = estimates("discharge_filled_lower")
        yield Trace("area", "Filled, 90% interval", COLOURS["raw"], upper, lower, opacity=0.4, optional=True)
    filled = estimates("discharge_filled")
    yield Trace("line", "Filled from gauges", COLOURS["trend"], filled, width=1.0, filled_from=origin)
