"""Invented basins and weather for the models' tests."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.core.basin import LAPSE_DEGC_PER_M, Bands, Basin, Case, Glacier
from reconstruct.core.periods import Observations


def invented_basin(
    elevations=(1000.0, 1500.0, 2000.0), ice=None, year=2000, name="A", aspects=(0, 0, 1), **ice_facts
):
    """Equal bands; `ice` is the share of each that is glacier."""
    elevations = np.array(elevations, float)
    ice = np.zeros(len(elevations)) if ice is None else np.array(ice, float)
    covers = np.column_stack([0.6 * (1 - ice), 0.4 * (1 - ice), ice]) / len(elevations)
    bands = Bands(
        elevations, elevations[:, None] + [-250, 250], covers[:, :, None] * np.array(aspects, float)
    )
    glacier = None
    if ice.any():
        band = np.repeat(np.flatnonzero(ice), 5)
        heights = elevations[band] + np.tile(np.linspace(-200, 200, 5), len(band) // 5)
        glacier = Glacier(year, heights, covers[band, 2] / 5, band, None, 8.0, **ice_facts)
    return Basin(name, 100.0, 43.0, 80.0, bands, glacier=glacier)


def invented_forcing(basin, first=1990, last=2001, sea_level_degc=14.0, warming=0.0, seed=0):
    """Showers and seasons; `warming` is in degC a century."""
    time = pd.date_range(f"{first}-01-01", f"{last}-12-31")
    wet, amount, noise = (np.random.default_rng([seed, stream]) for stream in range(3))
    days = np.arange(len(time))
    season = -np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 15) / 365.25)
    pr = (wet.random(len(time)) < 0.35) * amount.gamma(0.8, 10, len(time))
    tas = sea_level_degc + 10 * season + 3 * noise.standard_normal(len(time)) + warming * days / 36525
    tas = tas[:, None] + LAPSE_DEGC_PER_M * basin.bands.elevation_m
    values = {
        "pr": pr[:, None] + 0 * tas,
        "tas": tas,
        "pet": np.maximum(tas + 5, 0) * (0.11 + 0.05 * season[:, None]),
    }
    return xr.Dataset(
        {name: (("time", "band"), v.astype("f4")) for name, v in values.items()}, {"time": time}
    )


def invented_case(name="A", seed=0, step="daily", **period):
    """Flow from two reservoirs whose yield depends on recent rain: not HBV. Trains on 1994-2001."""
    basin = invented_basin((300.0,), name=name)
    forcing = invented_forcing(basin, sea_level_degc=20, seed=seed, **period)
    pr = forcing["pr"][:, 0].to_series().astype(float)
    effective = pr * np.minimum(pr.ewm(span=30, adjust=False).mean() / 6, 1)
    flow = (
        0.6 * effective.ewm(span=4 + seed, adjust=False).mean()
        + 0.3 * effective.ewm(span=80, adjust=False).mean()
    )
    observed = Observations.from_series(flow["1994":"2001"])
    return Case(basin, forcing, observed if step == "daily" else observed.monthly()), flow


@pytest.fixture(scope="session")
def make_basin():
    return invented_basin


@pytest.fixture(scope="session")
def make_forcing():
    return invented_forcing


@pytest.fixture(scope="session")
def make_case():
    return invented_case
