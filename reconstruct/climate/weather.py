"""From a climate model's runs to forcing that a basin's fitted model can read."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.bias_correction.contract import Correction
from reconstruct.bias_correction.scaling import LinearScaling
from reconstruct.climate.adjustment import AdjustedModel, ChangedObservations, Segments, is_additive
from reconstruct.climate.quantile_delta import QuantileDeltaMapping
from reconstruct.climate.settings import HISTORICAL, Adjustment, Years
from reconstruct.climate.years import day_after, divided, in_years, repeated
from reconstruct.core.basin import Basin, basin_mean
from reconstruct.core.periods import axis_step, covered
from reconstruct.forcing.pet import add_pet

#: The extremes are adjusted as their distances from the mean, which cannot turn negative.
_EXTREMES = {"tasmin": -1, "tasmax": 1}

Rows = dict[str, np.ndarray]


def _rows(forcing: xr.Dataset, basin: Basin) -> Rows:
    """Return (row, time) values of each variable that is not computed from the others."""
    rows = {str(name): np.atleast_2d(forcing[name].to_numpy().T).astype(float) for name in forcing}
    if forcing.attrs.get("pet_method", "given") != "given":
        rows.pop("pet", None)
    mean = basin_mean(forcing["tas"], basin)
    extremes = {name: sign * (rows[name] - mean) for name, sign in _EXTREMES.items() if name in rows}
    return rows | {name: np.maximum(distance, 0) for name, distance in extremes.items()}


def _forcing(rows: Rows, time: pd.DatetimeIndex, like: xr.Dataset, basin: Basin) -> xr.Dataset:
    """Invert `_rows`."""
    mean = basin.bands.fraction @ rows["tas"]
    rows = rows | {name: mean + sign * rows[name] for name, sign in _EXTREMES.items() if name in rows}
    if "hurs" in rows:
        rows["hurs"] = np.clip(rows["hurs"], 0, max(100, like["hurs"].max().item()))
    variables = {}
    for name, values in rows.items():
        columns = np.ascontiguousarray(values.T if like[name].ndim == 2 else values[0], "f4")
        variables[name] = like[name].dims, columns, like[name].attrs
    forcing = xr.Dataset(variables, {"time": time}, {"pet_method": like.attrs.get("pet_method", "given")})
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
    past, daily = history.indexes["time"], axis_step(seen) == "daily"
    observed, modelled = _rows(reference, basin), _rows(history, basin)
    if "pet" in modelled:
        observed["pet"] = reference["pet"].to_numpy().T.astype(float)
    changes: dict[str, AdjustedModel | ChangedObservations] = {}
    for name in filter(observed.__contains__, modelled):
        raw, additive = (modelled[name], past), is_additive(name, observed[name])
        # A variable with a step of its own is held over the days of its months.
        has_days = daily and axis_step(past) == "daily" and "step" not in history[name].attrs
        if method == "change_factors" or not has_days:
            changes[name] = ChangedObservations(raw, baseline, additive)
        else:
            correction: Correction = QuantileDeltaMapping(additive=additive)
            if method == "linear_scaling":
                correction = LinearScaling(additive=additive, shrink=0)
            changes[name] = AdjustedModel(correction, raw, (observed[name], seen), baseline)
    first = max(pd.Timestamp(min(lead_in or baseline[0], baseline[0]), 1, 1), seen[0])
    for scenario, run in runs.items():
        later, future = run.indexes["time"], _rows(run, basin)
        time = pd.date_range(first, covered(later)[1], freq="D" if daily else "MS")
        starts = time.searchsorted([day_after(past), later[0]])
        segments = Segments(time, in_years(time, baseline).start, in_years(time, baseline).stop, *starts)
        rows = _repeated(observed, seen, segments, baseline, basin)
        usual_tas = rows["tas"].copy()
        for name, change in changes.items():
            change.lay_on(rows[name], (future[name], later), segments)
        if "pet" in rows and "pet" not in changes:
            rows["pet"] = _following_temperature(rows["pet"], usual_tas, rows["tas"], time, basin)
        yield scenario, _forcing(rows, time, reference, basin).assign_coords(run=("time", segments.marks))


def _repeated(observed: Rows, time: pd.DatetimeIndex, segments: Segments, years: Years, basin: Basin) -> Rows:
    """Return the observed lead-in, and then the baseline's `years` over and over."""
    lead_in = time.searchsorted(segments.time[0]) + np.arange(segments.baseline)
    source = np.r_[lead_in, repeated(segments.time[segments.baseline :], time, years)]
    rows = {name: values[:, source] for name, values in observed.items()}
    # The warming within the baseline would come back with every repetition.
    baseline, later = in_years(time, years), slice(segments.after_baseline, None)
    elapsed = time.year.to_numpy() - time.year[baseline].to_numpy().mean()
    warming = np.polyfit(elapsed[baseline], basin.bands.fraction @ observed["tas"][:, baseline], 1)[0]
    rows["tas"][:, later] -= warming * elapsed[source[later]]
    return rows
