"""From a climate model's runs to forcing that a basin's fitted model can read."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.bias_correction.contract import Correction
from reconstruct.bias_correction.scaling import LinearScaling
from reconstruct.climate.change_factors import Run, change_factors
from reconstruct.climate.quantile_delta import QuantileDeltaMapping
from reconstruct.climate.settings import HISTORICAL, Adjustment, Years
from reconstruct.climate.years import day_after, divided, in_years, repeated, whole_years
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.periods import DAY, Observations, axis_step, period_bounds
from reconstruct.forcing.pet import add_pet

#: The extremes are adjusted as their distances from the mean, which cannot turn negative.
_EXTREMES = {"tasmin": -1, "tasmax": 1}
_ADDITIVE = ("tas", "hurs", "ps")
#: A gap between history and a scenario is bridged with this many years from each side.
_BRIDGE_YEARS = 10

Rows = dict[str, np.ndarray]


def is_additive(name: str, observed: np.ndarray) -> bool:
    """Tell whether a variable changes by differences, and not by ratios."""
    return name in _ADDITIVE or bool((observed < 0).any())


def correction_for(method: Adjustment, additive: bool) -> Correction:
    if method == "quantile_delta":
        return QuantileDeltaMapping(additive=additive)
    return LinearScaling(additive=additive, shrink=0)


def _rows(forcing: xr.Dataset, basin: Basin) -> Rows:
    """Return (row, time) values of each variable that is not computed from the others."""
    rows = {str(name): np.atleast_2d(one.to_numpy().T).astype(float) for name, one in forcing.items()}
    if forcing.attrs.get("pet_method", "given") != "given":
        rows.pop("pet", None)
    mean = basin_mean(forcing["tas"], basin)
    return rows | {
        name: np.maximum(sign * (rows[name] - mean), 0) for name, sign in _EXTREMES.items() if name in rows
    }


def _forcing(rows: Rows, time: pd.DatetimeIndex, like: xr.Dataset, basin: Basin) -> xr.Dataset:
    """Invert `_rows`."""
    mean = basin.bands.fraction @ rows["tas"]
    rows = rows | {name: mean + sign * rows[name] for name, sign in _EXTREMES.items() if name in rows}
    if "hurs" in rows:
        rows["hurs"] = np.clip(rows["hurs"], 0, max(100, like["hurs"].max().item()))
    data = {
        name: (
            like[name].dims,
            np.ascontiguousarray(values.T if like[name].ndim == 2 else values[0], "f4"),
            like[name].attrs,
        )
        for name, values in rows.items()
    }
    forcing = xr.Dataset(data, {"time": time}, {"pet_method": like.attrs.get("pet_method", "given")})
    return forcing if "pet" in rows else add_pet(forcing, basin)


def _following_temperature(
    pet: np.ndarray, before: np.ndarray, after: np.ndarray, time: pd.DatetimeIndex, basin: Basin
) -> np.ndarray:
    """Move PET that was given as Oudin's moves between two temperatures, in proportion to their means."""
    was, now = (
        add_pet(xr.Dataset({"tas": (("band", "time"), tas)}, {"time": time}), basin)["pet"].to_numpy().T
        for tas in (before, after)
    )
    weights = basin.bands.fraction
    return np.maximum(pet + (now - was) * min((weights @ pet).sum() / ((weights @ was).sum() + 1e-9), 3), 0)


def warmed(forcing: xr.Dataset, basin: Basin, degc: float) -> xr.Dataset:
    """Return a basin's forcing with every temperature raised, and PET to match."""
    rows, time = _rows(forcing, basin), forcing.indexes["time"]
    changed = {"tas": rows["tas"] + degc}
    if "pet" in rows:
        changed["pet"] = _following_temperature(rows["pet"], rows["tas"], changed["tas"], time, basin)
    return _forcing(rows | changed, time, forcing, basin)


def scenario_forcing(
    basin: Basin,
    reference: xr.Dataset,
    runs: Mapping[str, xr.Dataset],
    baseline: Years,
    method: Adjustment = "quantile_delta",
    lead_in: int | None = None,
) -> Iterator[tuple[str, xr.Dataset]]:
    """Adjust one climate model to a basin's forcing, and yield one continuous series for each scenario.

    Parameters
    ----------
    reference
        The band forcing that the basin's model was fitted with. The results have its step and variables;
        those that the climate model lacks repeat the baseline's years.
    runs
        The climate model's band forcing by scenario, with ``historical``.
    method
        Gives way to change factors if the model or the reference is monthly.
    lead_in
        The year from which the reference itself comes before the baseline.

    Yields
    ------
    str, xarray.Dataset
        The coordinate ``run`` is 0 in history and 1 in the scenario. It is -1 in the lead-in, and in a gap
        between the two, which is filled with the years around it.
    """
    runs = divided(runs)
    seen, history = reference.indexes["time"], runs.pop(HISTORICAL).sel(time=slice(str(baseline[0]), None))
    past, step = history.indexes["time"], axis_step(seen)
    observed, modelled = _rows(reference, basin), _rows(history, basin)
    if "pet" in modelled:
        observed["pet"] = reference["pet"].to_numpy().T.astype(float)
    usual = in_years(seen, baseline)
    additive = {name: is_additive(name, observed[name]) for name in modelled if name in observed}
    by_factors = method == "change_factors" or "monthly" in (step, axis_step(past))
    adjusters = {
        name: _Adjuster(
            correction_for(method, kind), (modelled[name], past), (observed[name], seen), baseline
        )
        for name, kind in additive.items()
        # A variable with a step of its own is held over the days of its months.
        if not by_factors and "step" not in history[name].attrs
    }
    first = max(pd.Timestamp(min(lead_in or baseline[0], baseline[0]), 1, 1), seen[0])
    for scenario, run in runs.items():
        later, future = run.indexes["time"], _rows(run, basin)
        time = pd.date_range(first, day_after(later) - DAY, freq="D" if step == "daily" else "MS")
        start, ends = in_years(time, baseline).start, time.searchsorted(day_after(past))
        begins = time.searchsorted(later[0])
        source = np.r_[seen.searchsorted(first) + np.arange(start), repeated(time[start:], seen, baseline)]
        rows = {name: values[:, source] for name, values in observed.items()}
        beyond = in_years(time, baseline).stop
        rows["tas"][:, beyond:] -= _drift(basin.bands.fraction @ observed["tas"], seen, usual)[
            source[beyond:]
        ]
        unchanged = rows["tas"].copy()
        for name, kind in additive.items():
            if name not in adjusters:
                both = [(modelled[name], past), (future[name], later)]
                # What is left of history after the baseline must not depend on the scenario.
                factors = np.hstack(
                    [
                        change_factors(both[:1], baseline, time[beyond:ends], additive=kind),
                        change_factors(both, baseline, time[ends:], additive=kind),
                    ]
                )
                changed = rows[name][:, beyond:]
                (np.add if kind else np.multiply)(changed, factors, out=changed)
            else:
                rows[name][:, start:] = adjusters[name].joined((future[name], later), time[ends:begins])
        if "pet" in rows and "pet" not in additive:
            rows["pet"] = _following_temperature(rows["pet"], unchanged, rows["tas"], time, basin)
        marks = np.repeat(np.array([-1, 0, -1, 1], np.int8), np.diff([0, start, ends, begins, len(time)]))
        yield scenario, _forcing(rows, time, reference, basin).assign_coords(run=("time", marks))


def _drift(mean: np.ndarray, time: pd.DatetimeIndex, usual: slice) -> np.ndarray:
    """Return the baseline's own warming about its middle, which would come back with every repetition."""
    years = time.year.to_numpy() - time.year[usual].to_numpy().mean()
    return years * np.polyfit(years[usual], mean[usual], 1)[0]


class _Adjuster:
    """One variable's correction for each row, and the history that it gives."""

    def __init__(self, correction: Correction, history: Run, observed: Run, baseline: Years) -> None:
        (sim, self._time), (obs, seen) = history, observed
        own, usual = in_years(self._time, baseline), in_years(seen, baseline)
        bounds = period_bounds(seen[usual], "daily")
        self._correction = correction
        self._states = [
            correction.fit(row[own], self._time[own], Observations(*bounds, target[usual]), paired=False)
            for row, target in zip(np.broadcast_to(sim, (len(obs), sim.shape[1])), obs, strict=True)
        ]
        self._history = self._apply(history)
        # Ranked among its own years alone, the baseline has exactly the observed distribution.
        if own.stop < len(self._time):
            self._history[:, own] = self._apply((sim[:, own], self._time[own]))

    def _apply(self, run: Run) -> np.ndarray:
        rows = np.broadcast_to(run[0], (len(self._states), len(run[1])))
        return np.stack(
            [
                self._correction.apply(state, row, run[1])
                for state, row in zip(self._states, rows, strict=True)
            ]
        )

    def joined(self, future: Run, gap: pd.DatetimeIndex) -> np.ndarray:
        """Return the history, a bridge over any gap, and the adjusted scenario."""
        adjusted, half = self._apply(future), len(gap) // 2
        (first, last), (begins, ends) = whole_years(self._time), whole_years(future[1])
        before = repeated(gap[:half], self._time, (max(first, last - _BRIDGE_YEARS + 1), last))
        after = repeated(gap[half:], future[1], (begins, min(ends, begins + _BRIDGE_YEARS - 1)))
        return np.hstack([self._history, self._history[:, before], adjusted[:, after], adjusted])
