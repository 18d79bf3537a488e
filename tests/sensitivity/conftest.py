from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter
from scipy.special import boxcox, inv_boxcox

from reconstruct.core.basin import Bands, Basin
from reconstruct.core.periods import Observations
from reconstruct.models.hbv.simulator import HBV

TRUTH = {"FC": 250.0, "BETA": 3.0, "K1": 0.1, "CFMAX": 4.0, "lambda": 0.3, "phi": 0.6}


@pytest.fixture(scope="session")
def made():
    """Invented weather, and HBV's flow from known parameters with Box-Cox AR(1) errors."""
    rng = np.random.default_rng(0)
    time = pd.date_range("2001-01-01", "2004-12-31")
    tas = 6 - 11 * np.cos(2 * np.pi * time.day_of_year.to_numpy() / 365.25) + rng.normal(0, 3, len(time))
    weather = {"pr": rng.gamma(0.4, 9, len(time)), "tas": tas, "pet": np.maximum(tas, 0) / 5}
    forcing = xr.Dataset(
        {name: (("time", "band"), v[:, None]) for name, v in weather.items()}, {"time": time}
    )
    units = np.zeros((1, 3, 3))
    units[0, 0, 2] = 1
    basin = Basin("A1", 86.4, 45.0, 10.0, Bands(np.array([900.0]), np.array([[900.0, 900.0]]), units))
    names = list(TRUTH)[:4]
    hbv = HBV(basin, forcing.astype("float32"), free=names, splits=(), spin_up_years=1)
    flow = hbv(np.array([[TRUTH[name] for name in names]]))[0].astype(float)
    errors, offset = lfilter([0.1], [1, -TRUTH["phi"]], rng.normal(size=len(time))), 0.05 * flow.mean()
    noisy = inv_boxcox(boxcox(flow + offset, TRUTH["lambda"]) + errors, TRUTH["lambda"]) - offset
    observed = Observations.from_series(pd.Series(np.maximum(noisy, 0), time))
    return SimpleNamespace(
        basin=basin, forcing=forcing, weather=weather, hbv=hbv, observed=observed, truth=TRUTH
    )
