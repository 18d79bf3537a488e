"""The engine's table of days: a project's weather made whole, with the sun's position."""

import numpy as np
import pandas as pd

from reconstruct.io.swat.project import LEAP_MONTH_DAYS, Project, Weather
from reconstruct.models.swat.blocks import DAY


def _vapour_pressure(tas: np.ndarray) -> np.ndarray:
    return np.exp((16.78 * tas - 116.9) / (tas + 237.3))


def sun(latitude: np.ndarray, day_of_year: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the clear-sky radiation (MJ/m2) and the hours of daylight, on (latitude, day)."""
    lat = np.radians(latitude)[:, None]
    declination = np.arcsin(0.4 * np.sin((day_of_year - 82) / 58.09))
    sunset = np.arccos(np.clip(-np.tan(lat) * np.tan(declination), -1, 1))
    height = sunset * np.sin(declination) * np.sin(lat) + np.cos(declination) * np.cos(lat) * np.sin(sunset)
    return 30 * (1 + 0.033 * np.cos(day_of_year / 58.09)) * height, 7.6394 * sunset


def day_table(project: Project, weather: Weather, time: pd.DatetimeIndex, source: np.ndarray) -> np.ndarray:
    """Return records of `DAY` on (subbasin, time), from the weather's days at the positions `source`.

    What the weather lacks takes the value that SWAT's generator draws on average: the month's mean, with
    wet days half as bright as dry ones and nine tenths of the way to saturation.
    """
    month = time.month.to_numpy() - 1
    normal = {name: months[:, month] for name, months in project.climate.items()}
    table = np.zeros(normal["pr"].shape, DAY)

    def fill(name: str, otherwise: np.ndarray) -> None:
        given = weather.series[name][:, source] if name in weather.series else otherwise
        table[name] = np.where(np.isnan(given), otherwise, given)

    fill("pr", normal["pr"] / LEAP_MONTH_DAYS[month])
    table["pr"] = np.maximum(table["pr"], 0)
    wet, wet_share = table["pr"] > 0, np.minimum(normal["wet_days"] / LEAP_MONTH_DAYS[month], 0.99)
    for name in ("tasmax", "tasmin", "wind"):
        fill(name, normal[name])
    table["wind"] = np.maximum(table["wind"], 0.01)
    fill("pet", np.zeros(1))

    day_of_year = time.day_of_year.to_numpy()
    clear_sky, daylength = sun(project.values["LATITUDE.sub"], np.arange(367))
    table["clear_sky"], table["daylength"] = clear_sky[:, day_of_year], daylength[:, day_of_year]
    bright = normal["radiation"] / (1 - 0.5 * wet_share)
    fill("radiation", np.minimum(np.where(wet, 0.5 * bright, bright), table["clear_sky"]))

    saturated = _vapour_pressure((normal["tasmax"] + normal["tasmin"]) / 2)
    monthly = project.climate["humidity"]
    # SWAT takes a humidity outside 0 to 1 for a dew point.
    fractions = ((monthly >= 0) & (monthly <= 1)).all(axis=1, keepdims=True)
    mean = np.where(fractions, normal["humidity"], _vapour_pressure(normal["humidity"]) / saturated)
    dry = (mean - 0.9 * wet_share) / (1 - 0.9 * wet_share)
    dry = np.where(dry < 0.05, 0.5 * mean, dry)
    fill("humidity", np.clip(np.where(wet, dry + 0.9 * (1 - dry), dry), 0.01, 0.99))
    reading = table["humidity"]
    is_fraction = (reading > 0) & (reading < 1)
    table["humidity"] = np.where(is_fraction, reading, _vapour_pressure(reading) / saturated)

    table["melt_season"] = np.sin((day_of_year - 81) / 58.09)
    table["day_of_year"], table["month"], table["last_of_year"] = day_of_year, month, time.is_year_end
    return table
