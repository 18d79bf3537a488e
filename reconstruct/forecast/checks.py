"""What a forecast needs of a basin's record and forcing. Nothing here loads torch or numba."""

import xarray as xr

from reconstruct.core.basin import Case
from reconstruct.core.errors import InputError
from reconstruct.core.periods import axis_step
from reconstruct.core.settings import suggestion
from reconstruct.forecast.settings import ForecastSettings

YEAR_DAYS = 365


def covariates_of(forcing: xr.Dataset) -> list[str]:
    return sorted(str(name) for name in forcing if "covariate" in forcing[name].attrs)


def need_a_year(count: int, what: str) -> None:
    if count <= YEAR_DAYS:
        raise InputError(
            f"the training period has {count} {what}, and a forecast needs over {YEAR_DAYS}; "
            "add daily data, or widen `split.train`"
        )


def check_settings(settings: ForecastSettings, forcing: xr.Dataset) -> None:
    """Refuse settings that no basin with this kind of forcing could be trained with."""
    if axis_step(forcing.indexes["time"]) != "daily":
        raise InputError("a forecast needs daily forcing, and this is monthly")
    slow = covariates_of(forcing)
    for name in settings.delay_days:
        if name not in slow:
            remedy = suggestion(name, slow) if slow else "add it to `covariates`"
            raise InputError(f"forecast.delay_days: there is no covariate {name!r}: {remedy}")


def check_record(case: Case) -> None:
    """Refuse a training record with too few daily values."""
    need_a_year(int((case.observed.days == 1).sum()), "daily observations")
