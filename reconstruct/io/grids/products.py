"""What is known about particular gridded products, so that they need only `file`."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from reconstruct.core.units import is_amount

#: Each quantity's usual names in lower case, the preferred first.
NAMES = {
    "pr": "pr tp precip precipitation prcp pre rr total_precipitation_sum mtpr "
    "avg_tprate prate rhiresd total_precipitation_hourly total_precipitation_6hr total_precipitation_24hr",
    "tas": "tas t2m 2t temp tmean tavg tmp tg temperature temperature_2m_mean tabsd",
    "tasmin": "tasmin tmin tmn tn mn2t temp_min temperature_2m_min tmind",
    "tasmax": "tasmax tmax tmx tx mx2t temp_max temperature_2m_max tmaxd",
    "hurs": "hurs rh hu relative_humidity",
    "ps": "ps sp surface_pressure_mean",
    "rsds": "rsds ssrd msdwswrf avg_sdswrf qq",
    "sfcwind": "sfcwind si10 wind fg wind_speed",
    "pet": "pet potential_evaporation_sum_fao_penman_monteith pev evspsblpot potential_evaporation_sum "
    "potential_evaporation",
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

#: ECMWF's short names by the long ones of the CDS, ARCO, WeatherBench2 and Earth Engine.
SHORT_NAMES = {
    "total_precipitation": "tp",
    "convective_precipitation": "cp",
    "large_scale_precipitation": "lsp",
    "surface_solar_radiation_downwards": "ssrd",
    "surface_net_solar_radiation": "ssr",
    "surface_thermal_radiation_downwards": "strd",
    "surface_net_thermal_radiation": "str",
    "toa_incident_solar_radiation": "tisr",
    "mean_total_precipitation_rate": "mtpr",
    "mean_surface_downward_short_wave_radiation_flux": "msdwswrf",
    "minimum_2m_temperature_since_previous_post_processing": "mn2t",
    "maximum_2m_temperature_since_previous_post_processing": "mx2t",
    **dict.fromkeys(["2m_temperature", "temperature_2m"], "t2m"),
    **dict.fromkeys(["2m_dewpoint_temperature", "dewpoint_temperature_2m"], "d2m"),
    **dict.fromkeys(["10m_u_component_of_wind", "u_component_of_wind_10m"], "u10"),
    **dict.fromkeys(["10m_v_component_of_wind", "v_component_of_wind_10m"], "v10"),
    "10m_wind_speed": "si10",
    "surface_pressure": "sp",
    "geopotential_at_surface": "z",
}
#: Anyone may use these names, so they are ECMWF's only in metres.
_IN_METRES = {
    **dict.fromkeys(["evaporation", "total_evaporation"], "e"),
    "potential_evaporation": "pev",
    "snowfall": "sf",
    "snowmelt": "smlt",
    "runoff": "ro",
}
_WINDOW = re.compile(r"_(?:hourly|(1|2|3|4|6|8|12|24)hr)$")

ISIMIP_SPLICE = "1979-01-01"
#: The name of a file's only variable, where the file gives it none.
UNNAMED = "unnamed"


class Description(NamedTuple):
    """A variable's name and units in its source, its `grib_step_type`, and the hours that GRIB gives it."""

    name: str
    units: str | None = None
    step_type: str | None = None
    stated_hours: int = 0

    @property
    def short_name(self) -> str:
        """ECMWF's short name for the variable, or else its own.

        >>> Description("Total precipitation").short_name, Description("runoff", "mm").short_name
        ('tp', 'runoff')
        """
        names = SHORT_NAMES | _IN_METRES if re.match(r"m\b", self.units or "") else SHORT_NAMES
        return names.get(_WINDOW.sub("", self.name.lower().replace(" ", "_")), self.name)

    @property
    def window_hours(self) -> int:
        """The hours that each value covers, if GRIB or a name like ``total_precipitation_6hr`` says so."""
        window = _WINDOW.search(self.name)
        return int(window[1] or 1) if window and self.short_name in ACCUMULATED else self.stated_hours

    @property
    def is_native_total(self) -> bool:
        """Whether this is one of ECMWF's totals, still in metres or joules."""
        units = self.units or ""
        return self.short_name in ACCUMULATED and is_amount(units) and bool(re.match(r"m\b|J", units))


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
    """Return ECMWF's word for a variable's steps: "" in its old layout and in ARCO, and else None."""
    old = "grib_to_netcdf" in str(file_attributes.get("history", "")) or attributes.get("short_name") == "tp"
    return attributes.get("GRIB_stepType", "" if old else None)


def is_known_name(name: str) -> bool:
    """Tell whether a name is a usual one for any quantity."""
    return not all(is_stand_in(quantity, (name,)) for quantity in NAMES)


def is_stand_in(quantity: str, names: tuple[str, ...]) -> bool:
    """Tell whether a quantity would only be derived from some variables, or guessed to be them.

    >>> is_stand_in("tasmin", ("tas",)), is_stand_in("tasmin", ("tmin",))
    (True, False)
    """
    spellings = {names[0].lower(), Description(names[0]).short_name}
    return len(names) > 1 or spellings.isdisjoint(NAMES.get(quantity, quantity.lower()).split())
