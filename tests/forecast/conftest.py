"""An invented river whose flow follows its weather in a way that no linear model can."""

from datetime import date
from functools import cache
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from reconstruct.core.basin import Bands, Basin, Case, Glacier
from reconstruct.core.periods import Observations
from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.settings import ForecastSettings

#: The test years come first, so that the training years and the glacier inventory lie in their future.
TEST, TRAIN = (date(2000, 1, 1), date(2003, 12, 31)), (date(2004, 1, 1), date(2009, 12, 31))
QUICK = {"folds": 2, "leads": 3, "network": {"epochs": 0.1, "min_steps": 4, "width": 8, "learning_rate": 0.1}}


def _flow(pr, tas):
    soil, store, flow = 50.0, 10.0, []
    for rain, warmth in zip(pr.tolist(), tas.tolist(), strict=True):
        runoff = rain * (soil / 120) ** 2
        soil = min(max(soil + rain - runoff - max(warmth, 0) * soil / 400, 0), 120)
        flow.append(min(0.004 * store**2, 0.7 * store))
        store += runoff - flow[-1]
    return 0.1 + np.array(flow)


@pytest.fixture(scope="session")
def river():
    rng = np.random.default_rng(0)
    time = pd.date_range(TEST[0], TRAIN[1])
    day = np.arange(len(time))
    season = -np.cos(2 * np.pi * day / 365.25)
    pr, tas = rng.gamma(0.3, 11, len(time)), 8 + 10 * season + rng.normal(0, 2, len(time))
    runoff = pd.Series(_flow(pr, tas) * rng.lognormal(0, 0.03, len(time)), time)
    lai = np.interp(day, day[::8], (2 + season + rng.normal(0, 0.3, len(time)))[::8])
    banded = {"pr": (pr, "mm/day"), "tas": (tas, "degC"), "pet": (np.maximum(tas, 0) / 5, "mm/day")}
    forcing = xr.Dataset(
        {name: (("time", "band"), x[:, None], {"units": units}) for name, (x, units) in banded.items()}
        | {"lai": ("time", np.where(time.year < 2009, lai, np.nan), {"units": "1", "covariate": "true"})},
        {"time": time},
    ).astype("float32")
    units = np.zeros((1, 3, 3))
    units[0, [0, 2], 2] = 0.95, 0.05
    ice = Glacier(2008, np.array([2000.0]), np.array([0.05]), np.array([0]), None, 2.0)
    bands = Bands(np.array([2000.0]), np.array([[1900.0, 2100.0]]), units)
    basin = Basin("A1", 172.8, 42.0, 75.0, bands, glacier=ice)
    observed = Observations.from_series(runoff)
    return SimpleNamespace(
        basin=basin,
        forcing=forcing,
        discharge=runoff * basin.m3s_per_mm_day,
        observed=observed,
        case=Case(basin, forcing, observed.within(TRAIN)),
        test=TEST,
        train=TRAIN,
        quick=QUICK,
    )


@pytest.fixture(scope="session")
def quick(river):
    """A barely trained model of each variant."""
    return cache(lambda variant: fit_forecaster(river.case, ForecastSettings(model=variant, **QUICK)))


@pytest.fixture(scope="session")
def trained(river):
    return fit_forecaster(river.case, ForecastSettings(model="ann"))


@pytest.fixture(scope="session")
def informed(river):
    """The default model, trained on the recorded weather ahead."""
    return fit_forecaster(
        river.case, ForecastSettings(weather={"pr": "pr.nc", "tas": "tas.nc"}, folds=2, leads=3)
    )
