"""What a day brings to a subbasin: worked out once, for all of its HRUs."""

from typing import Any

import numpy as np

from reconstruct.core.compiled import kernel
from reconstruct.core.simd import exp, inline, lanes, maximum, minimum, sqrt, where
from reconstruct.io.swat.project import HARGREAVES, PENMAN_MONTEITH
from reconstruct.models.swat.blocks import AIR, BAND, BAND_AIR, MONTH, SUBBASIN

_REFERENCE_WIND = 0.17**0.2 / 114


@kernel
def run_air(
    subbasins: np.ndarray,
    band_table: np.ndarray,
    months: np.ndarray,
    days: np.ndarray,
    method: int,
    airs: np.ndarray,
    band_airs: np.ndarray,
) -> None:
    """Fill `airs`, (day, field, lane), and `band_airs`, (day, band, field, lane), for a stretch of days."""
    count = band_table.shape[1]
    subbasin, bands = SUBBASIN.at(subbasins, 0), BAND.several_at(band_table, 0, count)
    for t in range(len(days)):
        air, month = AIR.at(airs, t), MONTH.at(months, days[t].month)
        _set_air(air, subbasin, month, days[t], method)
        _set_band_air(air, BAND_AIR.several_at(band_airs, t, count), subbasin, bands, month, days[t])


@inline
def _set_air(air: Any, subbasin: Any, month: Any, day: Any, method: int) -> None:
    """Set the day's temperature, radiation, dryness and PET, at the subbasin's mean elevation."""
    tas = air.tas = month.TMPINC + 0.5 * (day.tasmax + day.tasmin) + subbasin.warming
    air.radiation = maximum(month.RADINC + day.radiation, 0.0)
    saturated = exp((16.78 * tas - 116.9) / (tas + 237.3))
    air.deficit = saturated * (1.0 - minimum(maximum(month.HUMINC + day.humidity, 0.01), 0.99))
    air.heat = maximum(tas, 0.0) / subbasin.annual_heat
    latent_heat = 2.501 - 0.002361 * tas
    if method == PENMAN_MONTEITH:
        _set_penman_monteith(air, subbasin, day, saturated, latent_heat)
    elif method == HARGREAVES:
        spread = sqrt(maximum(day.tasmax - day.tasmin, 0.0))
        air.pet = maximum(0.0023 * 1.253 * day.clear_sky / latent_heat * (tas + 17.8) * spread, 0.0)
    else:
        air.pet = lanes(day.pet)


@inline
def _set_penman_monteith(air: Any, subbasin: Any, day: Any, saturated: Any, latent_heat: Any) -> None:
    """Set the terms of `penman_monteith`, and the demand over alfalfa, which is SWAT's PET."""
    tas = air.tas
    slope = 4098.0 * saturated / ((tas + 237.3) * (tas + 237.3))
    gamma = subbasin.gamma_lambda / latent_heat
    kelvin_squared = (tas + 273.15) * (tas + 273.15)
    clearness = 0.1 + air.radiation * (0.9 / day.clear_sky if day.clear_sky > 1e-4 else 0.0)
    emissivity = 0.34 - 0.139 * sqrt(saturated - air.deficit)
    air.longwave = 4.9e-9 * kelvin_squared * kelvin_squared * emissivity * clearness
    scale = 1.0 / (latent_heat * (slope + gamma))
    air.radiative = scale * slope
    air.aerodynamic = scale * gamma * (1710.0 - 6.85 * tas) * air.deficit * day.wind
    air.resistive = scale * subbasin.gamma_lambda * subbasin.canopy_resistance * day.wind
    air.pet = penman_monteith(air, 0.23, _REFERENCE_WIND, 1.0 / 49.0)
    air.pet_over_snow = penman_monteith(air, 0.8, _REFERENCE_WIND, 1.0 / 49.0)


@inline
def penman_monteith(air: Any, albedo: Any, roughness: Any, stomata: Any) -> Any:
    """Return the demand over a surface. Its conductances are `roughness` times the wind, and `stomata`."""
    unresisted = air.radiative * ((1.0 - albedo) * air.radiation - air.longwave) + air.aerodynamic * roughness
    return maximum(unresisted * stomata / (stomata + air.resistive * roughness), 0.0)


@inline
def _set_band_air(air: Any, band_airs: Any, subbasin: Any, bands: Any, month: Any, day: Any) -> None:
    """Carry the gauge's weather to each band, and set the subbasin's mean precipitation and snowfall."""
    gauge_pr, gauge_tas = month.pr_factor * day.pr, month.TMPINC + 0.5 * (day.tasmax + day.tasmin)
    factor = subbasin.melt_mean + subbasin.melt_swing * day.melt_season
    banded = subbasin.banded > 0.5
    air.pr = air.snowfall = lanes(0.0)
    for b in range(len(bands)):
        band, above = bands[b], band_airs[b]
        tas, tasmax = gauge_tas + band.warming, month.TMPINC + day.tasmax + band.warming
        pr = where(gauge_pr > 0.01, maximum(gauge_pr + band.extra_pr, 0.0), gauge_pr)
        band.pack_temperature += subbasin.TIMP * (tas - band.pack_temperature)
        snowing = (tas < subbasin.SFTMP) | ((tas <= subbasin.SFTMP) & ~banded)
        # Unlike a subbasin without bands, a band never melts on a day that is cold enough for snow.
        melting = (tasmax > subbasin.SMTMP) & ~(snowing & banded)
        melt = factor * (0.5 * (band.pack_temperature + tasmax) - subbasin.SMTMP)
        above.snowfall = where(snowing, pr, 0.0)
        above.melt = where(melting, maximum(melt, 0.0), 0.0)
        above.warm = where(tas > 0.0, 1.0, 0.0)
        air.pr += band.fraction * pr
        air.snowfall += band.fraction * above.snowfall
