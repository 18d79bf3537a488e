"""The sun's radiation, and the evaporation that follows from it and from temperature alone."""

from typing import Any

import numpy as np

LATENT_HEAT_MJ_KG = 2.45


def extraterrestrial_radiation(lat: float, day_of_year: Any) -> Any:
    """Radiation at the top of the atmosphere in MJ/m2 a day (FAO-56, equations 21-25), at the poles too.

    >>> round(float(extraterrestrial_radiation(-20, 246)), 1)
    32.2
    """
    latitude, angle = np.radians(lat), 2 * np.pi * np.asarray(day_of_year) / 365
    declination = 0.409 * np.sin(angle - 1.39)
    sunset = np.arccos(np.clip(-np.tan(latitude) * np.tan(declination), -1, 1))
    sun = sunset * np.sin(latitude) * np.sin(declination)
    sun += np.cos(latitude) * np.cos(declination) * np.sin(sunset)
    return np.maximum(24 * 60 / np.pi * 0.0820 * (1 + 0.033 * np.cos(angle)) * sun, 0)


def oudin(tas: Any, top_mj: Any) -> Any:
    """PET in mm/day from mean temperature (degC) and top-of-atmosphere radiation (Oudin et al. 2005).

    >>> round(float(oudin(15.0, 24.5)), 6)
    2.0
    """
    return np.maximum(tas + 5, 0) * (top_mj / (100 * LATENT_HEAT_MJ_KG))
