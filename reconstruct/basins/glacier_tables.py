"""Tables about glaciers: ice by elevation, and measured mass balance."""

import numpy as np
import pandas as pd

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.core.source import Source
from reconstruct.io.messages import file_name, naming
from reconstruct.io.sentinels import sentinel_mask
from reconstruct.io.shapes import LAND_M
from reconstruct.io.tables import read_table
from reconstruct.io.tables.cells import numbers
from reconstruct.io.tables.dates import parse_dates
from reconstruct.io.tables.names import Ids, find_column, locate_column, split_heading

#: Millimetres of water in a metre of glacier ice.
WATER_MM_PER_ICE_M = 900.0

_ELEVATIONS = ("elevation", "elevationm")
_BALANCES = ("annualmassbalance", "annualbalance", "massbalance", "ba", "balance", "mb")
_YEARS = ("year", "enddateofobservation", "dateend", "enddate")


def _rows_of(table: pd.DataFrame, basin: str, alone: bool, id_column: str | None = None) -> pd.DataFrame:
    """Keep a basin's rows. `alone` says that the file is meant for this basin, even if it names none."""
    headings = list(table.columns)
    if table.empty:
        raise InputError("it has no rows of data; add them")
    column = locate_column(headings, id_column, ("basin", "basinid"))
    if column is not None:
        labels = table.iloc[:, column]
        return table[labels.isin(Ids([basin]).assign(labels.unique()))]
    if not alone:
        raise InputError("it does not say which basin it describes; add a column `basin`, or use {basin}")
    return table


def _column(table: pd.DataFrame, names: tuple[str, ...], to: str) -> np.ndarray | None:
    """Read a column, if there is one, in the units `to` unless its heading states others."""
    column = find_column(list(table.columns), names)
    if column is None:
        return None
    return units.convert(numbers(table.iloc[:, column]), split_heading(table.columns[column])[1] or to, to)


def read_profile(path: str, basin: str, area_km2: float, alone: bool) -> pd.DataFrame:
    """Read ice by elevation as ``elevation_m``, ``fraction`` of the basin and, if given, ``water_mm``."""
    table = read_table(path, expect=_ELEVATIONS)
    with naming(file_name(path)):
        table = _rows_of(table, basin, alone)
        elevation = _column(table, _ELEVATIONS, "m")
        at_area = find_column(list(table.columns), ("area", "fraction"))
        if elevation is None or at_area is None:
            raise InputError("a glacier profile needs the columns Elevation and Area; or give outlines")
        fraction = numbers(table.iloc[:, at_area])
        if stated := split_heading(table.columns[at_area])[1]:
            fraction = units.convert(fraction, stated, "1", area_km2=area_km2)
        profile = pd.DataFrame({"elevation_m": elevation, "fraction": fraction}, table.index)
        if (thickness := _column(table, ("thickness", "thicknessm"), "m")) is not None:
            profile["water_mm"] = thickness * WATER_MM_PER_ICE_M
        if (water := _column(table, ("we", "watermm"), "mm")) is not None:
            profile["water_mm"] = water
        profile = profile[fraction != 0]
        faulty = ~(profile >= 0).all(axis=1) | (profile["elevation_m"] > LAND_M[1])
        if faulty.any():
            raise InputError(f"line {faulty.idxmax()} has an empty, negative or impossible cell; correct it")
        if profile["fraction"].sum() > 1:
            raise InputError("its ice is larger than the basin; Area is a share, unless headed 'Area (km2)'")
    return profile


def read_mass_balance(source: Source, basin: str, alone: bool) -> dict[int, float]:
    """Read balances in mm of water, by the year in which they end. Elevation bins are weighted by area."""
    balances: dict[int, float] = {}
    expected = (source.variable,) if source.variable else _BALANCES
    for path in source.paths(basin):
        table = read_table(path, source.sheet, expected, source.where)
        with naming(file_name(path)):
            balances |= _balances(_rows_of(table, basin, alone or source.per_basin, source.id), source)
    return balances


def _balances(table: pd.DataFrame, source: Source) -> dict[int, float]:
    headings = list(table.columns)
    column = locate_column(headings, source.variable, _BALANCES)
    at_year = find_column(headings, _YEARS)
    if column is None or at_year is None:
        raise InputError("it needs the columns year and mass_balance; rename them, or set `variable`")
    stated = source.units or split_heading(headings[column])[1]
    if not stated:
        raise InputError("it does not state the units of the balance; set `units` to mm or m (of water)")
    values = numbers(table.iloc[:, column], source.decimal)
    # The usual codes for gaps, -99 and -999, are ordinary balances in mm.
    known = ~np.isnan(values) & ~(sentinel_mask(values) & (np.abs(values) > 9000))
    if len(table) and not known.any():
        raise InputError(f"its column {headings[column]!r} is empty; set `variable`")
    table, values = table[known], units.convert(values[known], stated, "mm")
    if (np.abs(values) > 30_000).any():
        raise InputError(f"read as {stated}, its balances are implausible; correct `units`")
    years = _end_years(table.iloc[:, at_year], source.date_format)
    bins = _column(table, ("areaofelevationbin",), "km2")
    glacier = find_column(headings, ("glacierid", "glaciername", "wgmsid"))
    several = glacier is not None and table.iloc[:, glacier].nunique() > 1
    if several or (bins is None and len(set(years)) < len(years)):
        raise InputError("it has several glaciers, or a year twice; set `where`, such as {glacier name: ...}")
    weights = np.ones(len(values)) if bins is None else np.nan_to_num(bins)
    return {int(year): float(np.average(values, weights=weights * (years == year))) for year in set(years)}


def _end_years(cells: pd.Series, date_format: str | None) -> np.ndarray:
    """Read years written as 2003, 2002/03 or the date on which they end."""
    named = cells.str.fullmatch(r"\d{4}([.,]0|[/-](\d\d)?\d\d)?").to_numpy()
    time, _ = parse_dates(cells[~named], date_format)
    if np.isnat(time).any():
        line = cells.index[~named][np.isnat(time)][0]
        raise InputError(f"line {line}: {cells[line]!r} is not a year or a date; correct it")
    years = np.empty(len(cells), int)
    years[named] = cells[named].str[:4].astype(int) + cells[named].str.contains("[/-]")
    years[~named] = time.astype("datetime64[Y]").astype(int) + 1970
    return years
