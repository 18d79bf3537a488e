"""The CF attributes of the variables and coordinates that a release may hold."""

from typing import Any

from reconstruct.core.filled_from import FilledFrom
from reconstruct.core.flags import Flag, flag_attributes


def _discharge(long_name: str) -> dict[str, Any]:
    return {"long_name": long_name, "units": "m3 s-1", "cell_methods": "time: mean"}


#: The variables that are sums of bits, and are stored as whole numbers.
BITS = {"flag": Flag, "filled_from": FilledFrom}
#: The best estimate, its interval, and what informed it.
FILLED = ("discharge_filled", "discharge_filled_lower", "discharge_filled_upper", "filled_from")

_RIVER = {"standard_name": "water_volume_transport_in_river_channel"}

ATTRIBUTES: dict[str, dict[str, Any]] = {
    "discharge": _discharge("Reconstructed discharge, after correction") | _RIVER,
    "discharge_raw": _discharge("Reconstructed discharge, before correction") | _RIVER,
    "discharge_lower": _discharge("Lower bound of the 90% prediction interval"),
    "discharge_upper": _discharge("Upper bound of the 90% prediction interval"),
    "discharge_filled": _discharge("Best estimate: observed, or else discharge updated by the gauges")
    | _RIVER,
    "discharge_filled_lower": _discharge("Lower bound of the best estimate's 90% prediction interval"),
    "discharge_filled_upper": _discharge("Upper bound of the best estimate's 90% prediction interval"),
    "filled_from": {
        "long_name": "What informed the best estimate",
        "standard_name": "status_flag",
        "flag_masks": [bit.value for bit in FilledFrom],
        "flag_meanings": " ".join(name.lower() for name in FilledFrom.__members__),
    },
    "discharge_realisations": _discharge("Series that could each have been the river: discharge with errors")
    | _RIVER,
    "glue_p05": _discharge("5th percentile of behavioural runs (model spread, not a prediction interval)"),
    "glue_p95": _discharge("95th percentile of behavioural runs (model spread, not a prediction interval)"),
    "glue_members": _discharge("Discharge of single behavioural runs"),
    "discharge_rain": _discharge("Discharge that came from rain"),
    "discharge_snow": _discharge("Discharge that came from snowmelt"),
    "discharge_ice": _discharge("Discharge that came from ice melt"),
    "baseflow": _discharge("Baseflow part of the discharge"),
    "discharge_observed": _discharge("Observed discharge, from licensed sources only") | _RIVER,
    "flag": {"long_name": "Quality flags", "standard_name": "status_flag", **flag_attributes()},
    "glacier_area_km2": {"long_name": "Simulated glacier area", "units": "km2"},
    "mass_balance_mm": {"long_name": "Simulated glacier mass balance, as water", "units": "mm"},
    "ice_warming_degc": {
        "long_name": "Shift of temperature that holds the ice to its history",
        "units": "degC",
    },
    "precipitation_mm": {"long_name": "Precipitation of the forcing, total of the year", "units": "mm"},
    "temperature_degc": {"long_name": "Air temperature of the forcing, mean of the year", "units": "degC"},
    "basin": {"long_name": "Basin identifier", "cf_role": "timeseries_id"},
    "time": {"long_name": "Start of the day or month", "standard_name": "time", "axis": "T"},
    "year": {"long_name": "Year"},
    "member": {"long_name": "Behavioural run", "standard_name": "realization", "units": "1"},
    "realisation": {"long_name": "Realisation", "standard_name": "realization", "units": "1"},
    "scenario": {"long_name": "Climate scenario"},
    "climate_model": {"long_name": "Climate model"},
    "area_km2": {"long_name": "Basin area", "units": "km2"},
    "lat": {"long_name": "Latitude of the basin", "standard_name": "latitude", "units": "degrees_north"},
    "lon": {"long_name": "Longitude of the basin", "standard_name": "longitude", "units": "degrees_east"},
}
