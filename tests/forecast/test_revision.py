"""A saved forecast model is reused for as long as `FORECAST_REVISION` stays, so the values must stay too.

After raising it, add the new values to `STORED`. Never change those of a revision that is there.
"""

import platform

import numpy as np
import pytest

from reconstruct.forecast.fitting import fit_forecaster
from reconstruct.forecast.settings import FORECAST_REVISION, ForecastSettings
from reconstruct.models.networks import training

#: The last lead's forecast from one day, its prediction interval, and the first lead's validation NSE.
STORED = {
    1: {
        "bs-former": [1.00022, 0.883833, 2.59061, 0.921902],
        "lstm": [0.955597, 0.861198, 2.67199, 0.91446],
        "ann": [0.938051, 0.863578, 2.66007, 0.914272],
    },
}
STORED[2] = STORED[1] | {"pretrained": [1.542765, 0.79834, 3.251381, 0.968426]}
STORED[3] = STORED[1] | {"pretrained": [1.502596, 0.863829, 2.957264, 0.971901]}


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="dropout draws other numbers here")
@pytest.mark.parametrize("variant", STORED[FORECAST_REVISION])
def test_training_gives_the_values_of_its_revision(river, variant, monkeypatch):
    # Some processors train in bfloat16, which rounds far more coarsely.
    monkeypatch.setattr(training, "_has_bfloat16", lambda: False)
    model = fit_forecaster(river.case, ForecastSettings(model=variant, **river.quick))
    forecast = model.issue(river.forcing, river.discharge[:"2002-05-29"], "2002-06-01")
    values = [*forecast.filter(like="discharge").iloc[-1], model.validation()[variant][1]]
    # The tolerance is for the rounding of other processors and other versions of the libraries.
    np.testing.assert_allclose(values, STORED[FORECAST_REVISION][variant], 1e-3, err_msg="raise the revision")
