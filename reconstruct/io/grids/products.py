"""What is known about particular gridded products, so that they need only `file`."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

#: Each quantity's usual names in lower case, the preferred first.
NAMES = {
    "pr": "pr tp precip precipitation prcp pre rr total_precipitation_sum total_precipitation mtpr "
    "avg_tprate rhiresd",
    "tas": "tas t2m 2t temp tmean tavg tmp tg temperature temperature_2m_mean tabsd",
    "tasmin": "tasmin tmin tmn tn mn2t temp_min temperature_2m_min tmind",
    "tasmax": "tasmax tmax tmx tx mx2t temp_max temperature_2m_max tmaxd",
    "hurs": "hurs rh hu relative_humidity",
    "ps": "ps sp surface_pressure_mean surface_pressure",
    "rsds": "rsds ssrd msdwswrf avg_sdswrf qq",
    "sfcwind": "sfcwind si10 wind fg wind_speed",
    "pet": "pet potential_evaporation_sum_fao_penman_monteith pev evspsblpot potential_evaporation_sum",
    "elevation": "orog z hgt elevation elev elevtn altitude hsurf dem",
}

#: ECMWF's totals. ERA5 restarts them every hour, and ERA5-Land at midnight UTC.
ACCUMULATED = frozenset(
    ["tp", "cp", "lsp", "sf", "ssrd", "ssr", "strd", "str", "tisr", "pev", "e", "ro", "smlt"]
)
#: ECMWF's variables that describe the step before their stamp.
END_STAMPED = ACCUMULATED | {"mtpr", "avg_tprate", "msdwswrf", "avg_sdswrf", "mn2t", "mx2t"}
#: ECMWF counts fluxes downward, so its evaporation is negative.
UPWARD = frozenset(["pev"])

ISIMIP_SPLICE = "1979-01-01"


class Formula(NamedTuple):
    """A quantity that a product gives only through other variables."""

    names: tuple[str, ...]
    function: Callable[..., np.ndarray]
    units: str | None = None


def saturation_kpa(celsius: Any) -> Any:
    """Saturation vapour pressure (FAO-56, equation 11).

    >>> round(float(saturation_kpa(24.5)), 3)
    3.075
    """
    return 0.6108 * np.exp(17.27 * celsius / (celsius + 237.3))


def _humidity(air_k: np.ndarray, dew_point_k: np.ndarray) -> np.ndarray:
    return np.minimum(100 * saturation_kpa(dew_point_k - 273.15) / saturation_kpa(air_k - 273.15), 100)


def _minimum(mean: np.ndarray, span: np.ndarray, skew: np.ndarray) -> np.ndarray:
    return mean - skew * span


def _maximum(mean: np.ndarray, span: np.ndarray, skew: np.ndarray) -> np.ndarray:
    return mean + (1 - skew) * span


FORMULAS = {
    "hurs": Formula(("t2m", "d2m"), _humidity, "%"),
    "sfcwind": Formula(("u10", "v10"), np.hypot),
    "tasmin": Formula(("tas", "tasrange", "tasskew"), _minimum),
    "tasmax": Formula(("tas", "tasrange", "tasskew"), _maximum),
}


def isimip_product(file_name: str, attributes: Mapping[str, Any]) -> str:
    """Name an ISIMIP3a file's forcing and scenario, or return "" for any other file.

    >>> isimip_product("gswp3-w5e5_obsclim_pr_global_daily_1901_1910.nc", {})
    'gswp3-w5e5 obsclim'
    """
    forcing = r"(?:20crv3|gswp3)(?:-era5|-w5e5|-ewembi)?"
    if named := re.match(rf"({forcing})_([a-z]+clim)_", file_name.lower()):
        return f"{named[1]} {named[2]}"
    titled = re.match(rf"({forcing}) observational", str(attributes.get("title", "")).lower())
    return f"{titled[1]} obsclim" if titled else ""


def joined_products(product: str) -> tuple[str, str] | None:
    """Name the two products that an ISIMIP3a forcing joins on `ISIMIP_SPLICE`.

    >>> joined_products("20crv3-era5 obsclim"), joined_products("20crv3 obsclim")
    (('20crv3', 'era5'), None)
    """
    before, _, after = product.partition(" ")[0].partition("-")
    return (before, after) if after else None


def grib_step_type(attributes: Mapping[str, Any], file_attributes: Mapping[str, Any]) -> str | None:
    """Return ECMWF's word for a variable's steps: "" in its old layout, and None for other producers."""
    old = "grib_to_netcdf" in str(file_attributes.get("history", ""))
    return attributes.get("GRIB_stepType", "" if old else None)


def is_stand_in(quantity: str, names: tuple[str, ...]) -> bool:
    """Tell whether a quantity would only be derived from some variables, or guessed to be them.

    >>> is_stand_in("tasmin", ("tas",)), is_stand_in("tasmin", ("tmin",))
    (True, False)
    """
    return len(names) > 1 or names[0].lower() not in NAMES.get(quantity, quantity.lower()).split()
