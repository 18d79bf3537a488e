"""Assembling what `Model.predict` returns."""

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.simulator import SOURCES


def prediction(
    time: pd.DatetimeIndex,
    runoff: np.ndarray,
    held_out: np.ndarray,
    members: np.ndarray,
    member_nse: np.ndarray,
) -> xr.Dataset:
    """Label the series that every model gives."""
    return xr.Dataset(
        {
            "runoff": ("time", runoff.astype(np.float32)),
            "held_out": ("time", held_out.astype(np.float32)),
            "members": (("member", "time"), members.astype(np.float32)),
            "member_nse": ("member", np.asarray(member_nse, np.float64)),
        },
        {"time": time},
    )


def water_sources(details: xr.Dataset) -> xr.Dataset:
    """Reduce a simulator's details to the shares of rain, snow and ice, and the glacier's history."""
    sources = xr.Dataset(
        {
            name: details[name].mean("set")
            for name in ("glacier_area_km2", "mass_balance_mm", "ice_warming_degc")
            if name in details
        }
    )
    if "runoff_rain" in details:
        parts = np.stack([details[f"runoff_{source}"].to_numpy().sum(axis=0) for source in SOURCES])
        # A day without flow has no source; call it rain, so that shares still sum to one.
        parts[0] += 1e-12
        for source, share in zip(SOURCES, parts / parts.sum(axis=0), strict=True):
            sources[f"share_{source}"] = "time", share
    return sources
