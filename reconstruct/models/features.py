"""What the networks read: groups of daily inputs, and the static attributes that tell basins apart."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin, Case, basin_mean
from reconstruct.core.errors import InputError
from reconstruct.core.periods import Observations, axis_step
from reconstruct.core.settings import suggestion
from reconstruct.models.profile import BestLag, Profile, StorageScales

Columns = dict[str, np.ndarray]

#: Added to a basin's spread of flow, in mm/day, so that nearly dry basins do not rule the loss.
SPREAD_FLOOR = 0.1
#: Signatures that only a daily gauge can give.
DAILY_SIGNATURES = ("daily_spread", "flashiness", "low_flow", "has_daily")

_LONGEST_LAG = 50
#: About how PET grows with temperature.
_PET_PER_DEGC = 0.05
#: A quick, shallow catchment and a slow, deep and cold one. They are never calibrated.
_UNCALIBRATED = {"FC": (120, 450), "CFMAX": (4, 2.5), "TCORR": (0, -1.5), "K2": (0.03, 0.008)}
_FIXED = {"TTI": 3, "TSPREAD": 1.5, "MAXBAS": 1, "SP": 0.6, "ECORR": 1.2}


def profile(case: Case, inputs: Sequence[str]) -> Profile:
    """Summarise a basin's training years: its flow scale, its attributes, and what its `inputs` need."""
    basin, observed, time = case.basin, case.observed, case.forcing.indexes["time"]
    first, after = observed.positions(time)
    trained = slice(first[0], after[-1])
    pr, tas, pet = (
        basin_mean(case.forcing[name], basin)[trained].astype(float) for name in ("pr", "tas", "pet")
    )
    mean = float(np.average(observed.value, weights=observed.days)) + 0.01
    months = observed.monthly()
    # From monthly means, so that the scale means the same whatever the gauge's step.
    scale = 1.5 * float((months if len(months) > 5 else observed).value.std()) + SPREAD_FLOOR
    # A profile is published, and exact sums and quantiles would give a restricted value back.
    mean, scale = (float(f"{value:.3g}") for value in (mean, scale))
    season = _season(basin, case.forcing)
    static = {
        "mean_flow": np.log(mean),
        "scale": np.log(scale),
        "mean_pr": np.log(pr.mean() + 0.01),
        "runoff_ratio": np.sqrt(mean / (pr.mean() + 0.01)),
        "pr_to_scale": np.log((pr.std() + 0.01) / scale),
        "mean_tas": tas.mean(),
        "mean_pet": pet.mean(),
        "snow_share": pr[tas < 0].sum() / (pr.sum() + 1e-9),
        "summer_pr": pr @ season["summer"][trained] / (pr.sum() + 1e-9),
        "low_month": np.sqrt(np.quantile((months if len(months) else observed).value, 0.1) / mean).round(2),
        "area": np.log(basin.area_km2),
        "lat": abs(basin.lat),
        "elevation": basin.elevation_m,
        "relief": np.sqrt(np.ptp(basin.bands.edges_m)),
        "ice": np.sqrt(basin.bands.glacier_fraction.sum()),
        **_daily_signatures(observed, mean, scale),
        **{f"attribute {name}": value for name, value in basin.attributes.items()},
    }
    daily = axis_step(time) == "daily"
    return Profile(
        scale,
        pr.std() + 0.01,
        {name: float(value) for name, value in static.items()},
        _storage_scales(case, trained, mean) if daily and {"stores", "water"} & set(inputs) else None,
        best_lag(case) if "lagged" in inputs else None,
    )


def _daily_signatures(observed: Observations, mean: float, scale: float) -> dict[str, float]:
    daily = observed[observed.days == 1]
    changes = np.abs(np.diff(daily.value))[daily.start[1:] == daily.end[:-1]]
    if len(changes) < 180:
        return dict.fromkeys(DAILY_SIGNATURES, np.nan) | {"has_daily": 0.0}
    return {
        "daily_spread": np.log((daily.value.std() + SPREAD_FLOOR) / scale).round(2),
        "flashiness": np.log(changes.mean() / mean + 0.01).round(2),
        "low_flow": np.sqrt(np.quantile(daily.value, 0.1) / mean).round(2),
        "has_daily": 1.0,
    }


def best_lag(case: Case) -> BestLag:
    """Find the forcing variable and the lag that correlate best with training flow."""
    return max(lag_correlations(case), key=lambda candidate: abs(candidate.correlation))


def lag_correlations(case: Case) -> list[BestLag]:
    """Correlate training flow with each forcing variable, 0 to 50 steps before.

    Precipitation also competes as its total over those steps.
    """
    time, candidates = case.forcing.indexes["time"], []
    obs = case.observed.value - case.observed.value.mean()
    for name, summed in [*((str(name), False) for name in case.forcing), ("pr", True)]:
        values = np.nan_to_num(basin_mean(case.forcing[name], case.basin))
        for lag in range(_LONGEST_LAG + 1):
            means = case.observed.means_of(_delayed(values, lag, summed), time)
            means = means - means.mean(dtype=float)
            correlation = means @ obs / np.sqrt((means @ means) * (obs @ obs) + 1e-30)
            candidates.append(BestLag(name, lag, summed, correlation))
    return candidates


def earlier(values: np.ndarray, lag: int) -> np.ndarray:
    """Return the values of `lag` steps before, on the last axis. The first stands in for any before it."""
    return values[..., np.maximum(np.arange(values.shape[-1]) - lag, 0)]


def _delayed(values: np.ndarray, lag: int, summed: bool) -> np.ndarray:
    if not summed:
        return earlier(values, lag)
    total = np.r_[0, np.cumsum(values, dtype=float)]
    return (total[1:] - earlier(total[:-1], lag)).astype(values.dtype)


def _season(basin: Basin, forcing: xr.Dataset) -> Columns:
    angle = 2 * np.pi * (forcing.indexes["time"].day_of_year.to_numpy() - 196) / 365.25 + np.pi * (
        basin.lat < 0
    )
    return {"summer": np.cos(angle), "autumn": np.sin(angle)}


def warmed(forcing: xr.Dataset, degc: float) -> xr.Dataset:
    """Shift the temperatures, and PET with them."""
    changed = {
        name: forcing[name] + np.float32(degc) for name in ("tas", "tasmin", "tasmax") if name in forcing
    }
    return forcing.assign(changed | {"pet": forcing["pet"] * np.float32(1 + _PET_PER_DEGC * degc)})


def _raw(basin: Basin, forcing: xr.Dataset) -> Columns:
    return {name: basin_mean(forcing[name], basin) for name in sorted(map(str, forcing))}


def _station(basin: Basin, forcing: xr.Dataset) -> Columns:
    """Take what a plain weather station measures. PET is left out, because it tells the season."""
    temperatures = ("tasmin", "tasmax") if "tasmin" in forcing and "tasmax" in forcing else ("tas",)
    return {name: basin_mean(forcing[name], basin) for name in ("pr", *temperatures)}


def _weather(basin: Basin, forcing: xr.Dataset, summary: Profile) -> Columns:
    columns = _raw(basin, forcing)
    pr = np.maximum(columns.pop("pr"), 0)
    if "tasmin" in columns and "tasmax" in columns:
        columns["tas range"] = columns.pop("tasmax") - columns.pop("tasmin")
    return columns | {"pr root": np.sqrt(pr), "pr relative": pr / np.float32(summary.pr_spread)}


def _run_uncalibrated(basin: Basin, forcing: xr.Dataset, factor: float) -> xr.Dataset:
    from reconstruct.models.hbv.simulator import HBV

    fixed = _FIXED | {"PCORR": factor}
    simulator = HBV(basin, forcing, free=list(_UNCALIBRATED), fixed=fixed, spin_up_years=6, moving_ice=False)
    return simulator.details(np.array(list(_UNCALIBRATED.values())).T, components=False)


def precipitation_factor(case: Case, trained: slice, mean_flow: float) -> float:
    """Scale precipitation only where the water balance shows it to be far off, as reanalyses can be."""
    pr, pet = (float(basin_mean(case.forcing[name], case.basin)[trained].mean()) for name in ("pr", "pet"))
    return np.clip(pr, mean_flow + 0.4 * min(pet, pr), mean_flow + 1.8 * pet) / (pr + 1e-9)


def _storage_scales(case: Case, trained: slice, mean_flow: float) -> StorageScales:
    factor = precipitation_factor(case, trained, mean_flow)
    fluxes = _run_uncalibrated(case.basin, case.forcing, factor).isel(time=trained)
    spreads = (np.sqrt(fluxes[name].to_numpy()).std(axis=1) + 0.2 for name in ("recharge", "slow_flow"))
    return StorageScales(factor, *spreads)


def storage_groups(basin: Basin, forcing: xr.Dataset, summary: Profile) -> dict[str, Columns]:
    """Run two uncalibrated HBVs. Their snow and soil are a long memory that no gauge has overfitted.

    Returns the group "stores", and the "water" that flow may be drawn from, in units of the flow scale.
    Monthly forcing has neither.
    """
    if (scales := summary.storages) is None:
        return {"stores": {}, "water": {}}
    mm = {
        str(name): values.to_numpy()
        for name, values in _run_uncalibrated(basin, forcing, scales.factor).items()
    }
    pairs = {
        "recharge": np.sqrt(mm["recharge"]) / scales.recharge[:, None],
        "slow_flow": np.sqrt(mm["slow_flow"]) / scales.slow_flow[:, None],
        "melt": np.sqrt(mm["snowmelt"] + mm["glacier_snowmelt"]),
        "snow": np.log1p(mm["snow"]),
        "soil": mm["soil"],
        "ice_melt": np.sqrt(mm["ice_melt"]),
    }
    # The factors bring each to about the size of the flow that it may explain.
    water = {
        "pr": np.float32(0.3 * scales.factor) * np.maximum(basin_mean(forcing["pr"], basin), 0),
        "ice": mm["glacier_flow"].mean(axis=0),
        **{f"recharge {i}": values for i, values in enumerate(mm["recharge"])},
        **{f"slow {i}": 3 * values for i, values in enumerate(mm["slow_flow"])},
    }
    return {
        "stores": {f"store {i} {name}": x for name, pair in pairs.items() for i, x in enumerate(pair)},
        "water": {name: values / summary.scale for name, values in water.items()},
    }


def forcing_columns(group: str, basin: Basin, forcing: xr.Dataset, summary: Profile) -> Columns:
    """Compute one group of inputs that needs no calibrated simulator, or take one forcing variable."""
    if group == "lagged" and (chosen := summary.lagged):
        values = basin_mean(forcing[chosen.variable], basin)
        return {group: _delayed(values, chosen.lag, chosen.summed)}
    groups = {
        "weather": lambda: _weather(basin, forcing, summary),
        "raw": lambda: _raw(basin, forcing),
        "station": lambda: _station(basin, forcing),
        "season": lambda: _season(basin, forcing),
        "stores": lambda: storage_groups(basin, forcing, summary)["stores"],
    }
    if group in groups:
        return groups[group]()
    if group not in forcing:
        known = [*groups, "lagged", "history", "flow", "states", *map(str, forcing)]
        raise InputError(f"a network asks for the unknown input {group!r}: {suggestion(group, known)}")
    return {group: basin_mean(forcing[group], basin)}
