"""From a climate model's runs to forcing that a basin's fitted model can read.

Each band is adjusted to the recipe's forcing, and to each product in use that covers the baseline and the
calibration years. Temperature, humidity and pressure change by differences, and amounts by ratios. `tasmin`
and `tasmax` never cross.

Except under `change_factors`, a monthly model keeps its own wet and dry years. Its months are adjusted, and
each takes its days from the observed month whose precipitation is nearest, scaled to match. So storms do not
grow faster than the months do, and two basins' days may come from different years.

History and each scenario are one simulation, so glaciers melt only the ice that they had. The observed
forcing leads in, from before the inventory. An inventory that is later than the historical run makes the
scenarios' histories differ slightly.
"""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.bias_correction.contract import Correction
from reconstruct.bias_correction.scaling import LinearScaling
from reconstruct.climate.adjustment import (
    AdjustedModel,
    ChangedObservations,
    analogue_years,
    by_months,
    is_additive,
    match_months,
)
from reconstruct.climate.quantile_delta import QuantileDeltaMapping
from reconstruct.climate.settings import HISTORICAL, Adjustment, Years
from reconstruct.climate.weather import as_forcing, as_rows, following_temperature, products_in
from reconstruct.climate.years import day_after, divided, in_years, same_days
from reconstruct.core.basin import Basin
from reconstruct.core.periods import axis_step, covered
from reconstruct.core.seeds import generator
from reconstruct.models.products import OWN, join_products


class _Downscaling:
    """One climate model, adjusted to one forcing product."""

    def __init__(
        self, basin: Basin, reference: xr.Dataset, history: xr.Dataset, calibration: Years, method: Adjustment
    ) -> None:
        self._basin, self._reference, self._calibration = basin, reference, calibration
        self._observed, modelled = as_rows(reference, basin), as_rows(history, basin)
        seen, past = reference.indexes["time"], history.indexes["time"]
        self._seen, self._past = seen, past
        if "pet" in modelled:
            self._observed["pet"] = reference["pet"].to_numpy().T.astype(float)
        self._factors: dict[str, ChangedObservations] = {}
        self._daily: dict[str, AdjustedModel] = {}
        self._monthly: dict[str, AdjustedModel] = {}
        for name in filter(self._observed.__contains__, modelled):
            raw, observed = (modelled[name], past), (self._observed[name], seen)
            additive = is_additive(name, self._observed[name])
            correction: Correction = QuantileDeltaMapping(additive=additive)
            if method == "linear_scaling":
                correction = LinearScaling(additive=additive, shrink=0)
            if method == "change_factors":
                self._factors[name] = ChangedObservations(raw, calibration, additive)
            # A variable with a step of its own is held over the days of its months.
            elif axis_step(seen) == axis_step(past) == "daily" and "step" not in history[name].attrs:
                self._daily[name] = AdjustedModel(correction, raw, observed, calibration)
            else:
                self._monthly[name] = AdjustedModel(
                    correction, by_months(raw), by_months(observed), calibration
                )

    def forcing(
        self, run: xr.Dataset, lead_in: int, years: np.ndarray, choose_analogues: bool
    ) -> tuple[xr.Dataset, np.ndarray]:
        """Make one scenario's forcing, and say which observed year gave the days of each month.

        Those are `years`, from the first month of history on, unless the model's monthly precipitation may
        `choose_analogues`.
        """
        later, future = run.indexes["time"], as_rows(run, self._basin)
        first = max(pd.Timestamp(lead_in, 1, 1), self._seen[0])
        time = pd.date_range(first, covered(later)[1], freq="D" if axis_step(self._seen) == "daily" else "MS")
        begins = time.searchsorted(self._past[0])
        month = 12 * (time.year.to_numpy()[begins:] - self._past[0].year) + time.month.to_numpy()[begins:] - 1
        means = {}
        for name, model in self._monthly.items():
            adjusted = model.adjusted(by_months((future[name], later)))
            # A run may stop before its last month is whole.
            means[name] = adjusted.take(np.arange(month[-1] + 1), axis=1, mode="clip")
        if choose_analogues and "pr" in means:
            years = self._analogues(means["pr"])
        source = same_days(time, np.r_[time.year[:begins], years[month]], self._seen)
        rows = {name: values[:, source] for name, values in self._observed.items()}
        observed_tas = rows["tas"].copy()
        if "tas" in self._factors:
            self._detrend(rows["tas"], time, source)
        for name, factors in self._factors.items():
            factors.lay_on(rows[name], time, (future[name], later))
        for name, model in self._daily.items():
            rows[name][:, begins:] = model.adjusted((future[name], later))
        for name, values in means.items():
            match_months(rows[name][:, begins:], month, values, is_additive(name, self._observed[name]))
        if "pet" in rows and "pet" not in future:
            rows["pet"] = following_temperature(rows["pet"], observed_tas, rows["tas"], time, self._basin)
        return as_forcing(rows, time, self._reference, self._basin), years

    def _analogues(self, pr: np.ndarray) -> np.ndarray:
        weights, steps = self._basin.bands.fraction, in_years(self._seen, self._calibration)
        observed, _ = by_months((weights @ self._observed["pr"][:, steps], self._seen[steps]))
        return self._calibration[0] + analogue_years(weights @ pr, observed)

    def _detrend(self, tas: np.ndarray, time: pd.DatetimeIndex, source: np.ndarray) -> None:
        """Take the calibration years' own warming out of their repetitions, or it would come back in each."""
        steps, later = in_years(self._seen, self._calibration), in_years(time, self._calibration).stop
        elapsed = self._seen.year.to_numpy() - np.mean(self._calibration)
        warming = np.polyfit(elapsed[steps], self._basin.bands.fraction @ self._observed["tas"][:, steps], 1)
        tas[:, later:] -= warming[0] * elapsed[source[later:]]


def scenario_forcing(
    basin: Basin,
    reference: xr.Dataset,
    runs: Mapping[str, xr.Dataset],
    calibration: Years,
    method: Adjustment = "quantile_delta",
    *,
    start: int | None = None,
    lead_in: int | None = None,
    seed: tuple[int, str] = (0, ""),
) -> Iterator[tuple[str, xr.Dataset]]:
    """Adjust one climate model to a basin's forcing, and yield one continuous series for each scenario.

    Parameters
    ----------
    reference
        The band forcing that the basin's model was fitted with. The results have its step and variables,
        and those of its further products that cover the years from `start` to the end of `calibration`.
    runs
        The climate model's band forcing by scenario, with ``historical``.
    calibration
        The years over which the model is matched to the reference. They give what the model lacks: the
        days within a monthly model's months, and its missing variables.
    start, lead_in
        The first year of the model's history, by default that of `calibration`; and the year from which
        the reference itself comes before that.
    seed
        The recipe's seed and the model's name. They give each model its own order of repeated years.

    Yields
    ------
    str, xarray.Dataset
        The coordinate ``run`` is 0 in history and 1 in the scenario. It is -1 in the lead-in, and in a gap
        between the two, which is filled with the years around it.
    """
    (first, last), runs = calibration, divided(runs)
    start = start or first
    history = runs.pop(HISTORICAL).sel(time=slice(str(start), None))
    products = {
        name: _Downscaling(basin, weather, history, calibration, method)
        for name, weather in products_in(reference, (start, last)).items()
    }
    # One order, over and over, so that any stretch as long as the calibration holds each of its years once.
    order = generator(*seed, "order of years").permutation(np.arange(first, last + 1))
    for scenario, run in runs.items():
        later = run.indexes["time"]
        years = np.r_[start : last + 1, np.resize(order, later[-1].year - last)].repeat(12)
        weather = {}
        for name, product in products.items():
            # Further products take the same days, or their blend would flatten every flood.
            weather[name], years = product.forcing(run, min(lead_in or start, start), years, name == OWN)
        forcing = join_products(weather.pop(OWN), weather)
        time, past = forcing.indexes["time"], history.indexes["time"]
        marks = np.select([time >= later[0], (time >= past[0]) & (time < day_after(past))], [1, 0], -1)
        yield scenario, forcing.assign_coords(run=("time", marks.astype(np.int8)))
