"""Lay one basin's checked variables out as the dataset that models see."""

import json
from collections.abc import Mapping

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import as_days, monthly_means
from reconstruct.forcing.pet import PENMAN_INPUTS, band_pet
from reconstruct.forcing.splice import Spliced
from reconstruct.forcing.variables import variable_of
from reconstruct.io.steps import STEPS


def as_dataset(
    variables: Mapping[str, Spliced],
    basin: Basin,
    banded: frozenset[str],
    covariates: frozenset[str],
    findings: Findings,
) -> xr.Dataset:
    """Build `Case.forcing` from variables that cover the same days.

    The axis is monthly if precipitation or temperature is not daily. On a daily axis, the attribute
    ``step`` marks the variables that are held over longer periods.
    """
    some = next(iter(variables.values())).series
    time = np.arange(some.first, some.after)
    values = {name: joined.series.values for name, joined in variables.items()}
    flags = {f"{name}_source": joined.places for name, joined in variables.items() if len(joined.parts) > 1}
    held = {name: joined.series.step for name, joined in variables.items() if joined.series.step != "daily"}
    if driving := sorted(held.keys() & banded - {"pet"}):
        days, time = time, _whole_months(time)
        values, held = {name: _month_means(rows, days) for name, rows in values.items()}, {}
        flags = {name: np.maximum.reduceat(flag, np.searchsorted(days, time)) for name, flag in flags.items()}
        findings.note(f"the forcing is monthly, for want of daily values of {' and '.join(driving)}")
    elif held:
        findings.note(f"{', '.join(held)}: each value is held over the days of its period")
    if "tas" not in values and "tasmin" in values and "tasmax" in values:
        values["tas"] = (values["tasmin"] + values["tasmax"]) / 2
    bands = {name: values.pop(name)[1:] for name in ("pr", "tas", "pet") if name in values}
    means = {name: np.ascontiguousarray(rows[0]) for name, rows in values.items()}
    method = "given" if "pet" in bands else "none"
    if "pet" not in bands and "tas" in bands:
        bands["pet"], method = band_pet(means, bands["tas"], time, basin)
        if method == "oudin" and means.keys() & {"hurs", "rsds", "sfcwind"}:
            lacking = ", ".join(name for name in PENMAN_INPUTS if name not in means)
            findings.note(
                f"PET is Oudin's, from temperature, since Penman-Monteith also needs {lacking}",
                topic="pet method",
            )
        elif method != "oudin" and (steps := [held[name] for name in (*PENMAN_INPUTS, "ps") if name in held]):
            held["pet"] = max(steps, key=STEPS.index)
    data = {}
    for name, rows in (bands | means).items():
        attributes = {"units": variable_of(name).units or variables[name].series.origin.units}
        attributes |= {"covariate": "true"} if name in covariates else {}
        attributes |= {"step": held[name]} if name in held else {}
        data[name] = (("time", "band")[: rows.ndim], np.ascontiguousarray(rows.T, np.float32), attributes)
    if flags:
        flags["source"] = np.maximum.reduce(list(flags.values()))
    coords = {"time": time.astype("datetime64[ns]"), **{name: ("time", flag) for name, flag in flags.items()}}
    splices = [{"variable": name, **at._asdict()} for name in variables for at in variables[name].splices()]
    return xr.Dataset(data, coords, {"pet_method": method, "splices": json.dumps(splices)})


def _whole_months(days: np.ndarray) -> np.ndarray:
    months = as_days(monthly_means(np.zeros(len(days)), days)[0]) if len(days) >= 59 else days[:0]
    if len(months) < 2:
        raise InputError("monthly forcing needs at least two whole months; give more, or widen `period`")
    return months


def _month_means(rows: np.ndarray, days: np.ndarray) -> np.ndarray:
    """Average the days that have values. Only covariates lack any."""
    total, share = (monthly_means(part, days)[1] for part in (np.nan_to_num(rows), 1.0 - np.isnan(rows)))
    return (total / np.where(share > 0, share, np.nan)).astype(np.float32)
