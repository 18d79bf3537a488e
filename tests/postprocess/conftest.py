"""An invented basin, with a stand-in for a model whose errors are known."""

from datetime import date
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

from reconstruct.core.basin import Bands, Basin, Case
from reconstruct.core.periods import Observations, Split

SPLIT = Split((date(1981, 1, 1), date(2000, 12, 31)), (date(1951, 1, 1), date(1980, 12, 31)))


@pytest.fixture(scope="session")
def river():
    rng = np.random.default_rng(0)
    time = pd.date_range("1950-01-01", "2005-12-31")
    season = np.sin(2 * np.pi * time.day_of_year.to_numpy() / 365.25)
    pr = rng.gamma(0.4, 7, len(time))
    tas = 5 + 10 * season + rng.normal(0, 2, len(time))
    runoff = 0.2 + lfilter([0.1], [1, -0.9], pr * (1 + 0.6 * season))

    def noise(size, *shape):
        return np.exp(size * lfilter([0.6], [1, -0.8], rng.normal(size=(*shape, len(time)))))

    truth = 1.2 * runoff * noise(0.2)
    snow = (1 + season) / 4
    training = (time.year >= 1981) & (time.year <= 2000)
    prediction = xr.Dataset(
        {
            "runoff": ("time", runoff),
            "held_out": ("time", np.where(training, runoff, np.nan)),
            "members": (("member", "time"), runoff * noise(0.05, 14)),
            "member_nse": ("member", np.r_[np.linspace(0.6, 0.8, 12), 0.2, np.nan]),
            "share_rain": ("time", 0.9 - snow),
            "share_snow": ("time", snow),
            "share_ice": ("time", np.full(len(time), 0.1)),
        },
        {"time": time},
    )
    units = np.zeros((1, 3, 3))
    units[0, 0, 2] = 1
    basin = Basin("A1", 172.8, 42.0, 75.0, Bands(np.array([2000.0]), np.array([[2000.0, 2000.0]]), units))
    forcing = xr.Dataset(
        {"pr": (("time", "band"), pr[:, None]), "tas": (("time", "band"), tas[:, None])}, {"time": time}
    ).astype("float32")
    observed = Observations.from_series(pd.Series(truth, time))
    case = Case(basin, forcing, observed.within(SPLIT.train))
    return SimpleNamespace(
        basin=basin, forcing=forcing, prediction=prediction, observed=observed, case=case, split=SPLIT
    )
