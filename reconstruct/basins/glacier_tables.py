"""Tables about glaciers: ice by elevation, and measured mass balance."""

import numpy as np
import pandas as pd

from reconstruct.core import units
from reconstruct.core.errors import InputError
from reconstruct.core.source import Source
from reconstruct.io.cells import (
    Ids,
    find_column,
    is_unit,
    numbers,
    require_column,
    sentinel_mask,
    split_heading,
)
from reconstruct.io.dates import parse_dates
from reconstruct.io.sheets import naming, short_name
from reconstruct.io.tables import read_table

#: Millimetres of water in a metre of glacier ice.
WATER_MM_PER_ICE_M = 900.0

_BALANCES = ("annualmassbalance", "annualbalance", "massbalance", "ba", "balance", "mb")
_YEARS = ("year", "enddateofobservation", "dateend", "enddate")


def _rows_of(table: pd.DataFrame, basin: str, id_column: str | None = None) -> pd.DataFrame | None:
    """Keep a basin's rows, or return None if the table has no column of basins."""
    headings = list(table.columns)
    column = require_column(headings, id_column) if id_column else find_column(headings, ("basin", "basinid"))
    if column is None:
        return None
    labels = table.iloc[:, column]
    return table[labels.isin(Ids([basin]).assign(labels.unique()))]


def _require_one_basin(alone: bool) -> None:
    if not alone:
        raise InputError(
            "it does not say which basin it describes; add a column `basin`, or put {basin} in `file`"
        )


def read_profile(path: str, basin: str, area_km2: float, alone: bool) -> pd.DataFrame:
    """Read ice by elevation as ``elevation_m``, ``fraction`` of the basin and, if given, ``water_mm``.

    `alone` says that the file is meant for this basin, even if it names none.
    """
    table = read_table(path, expect=("elevation", "elevation_m"))
    with naming(short_name(path)):
        headings = list(table.columns)
        if (own := _rows_of(table, basin)) is None:
            _require_one_basin(alone)
        table = table if own is None else own
        at_height = find_column(headings, ("elevation", "elevationm"))
        at_area = find_column(headings, ("area", "fraction"))
        if at_height is None or at_area is None:
            raise InputError("a glacier profile needs the columns Elevation and Area; or give outlines")
        profile = pd.DataFrame(
            {"elevation_m": numbers(table.iloc[:, at_height]), "fraction": numbers(table.iloc[:, at_area])}
        )
        if stated := split_heading(headings[at_area])[1]:
            profile["fraction"] = units.convert(profile["fraction"], stated, "km2") / area_km2
        for names, to_mm in ((("we", "watermm"), 1.0), (("thickness", "thicknessm"), WATER_MM_PER_ICE_M)):
            if (column := find_column(headings, names)) is not None:
                native = "mm" if to_mm == 1 else "m"
                depth = units.convert(
                    numbers(table.iloc[:, column]), split_heading(headings[column])[1] or native, native
                )
                profile["water_mm"] = depth * to_mm
        profile = profile[profile["fraction"].fillna(0) != 0]
        if (
            not (profile.drop(columns="elevation_m") >= 0).all(axis=None)
            or profile["elevation_m"].isna().any()
        ):
            raise InputError("a row with ice has an empty or negative cell; complete it")
        if profile["fraction"].sum() > 1:
            raise InputError(
                "its ice is larger than the basin; Area is a fraction, unless headed 'Area (km2)'"
            )
    return profile.sort_values("elevation_m")


def read_mass_balance(source: Source, basin: str, alone: bool) -> dict[int, float]:
    """Read yearly balances in mm of water, by the year in which they end. Elevation bins are area-weighted."""
    balances: dict[int, float] = {}
    for path in source.paths(basin):
        table = read_table(path, source.sheet, (source.variable,) if source.variable else _BALANCES)
        with naming(short_name(path)):
            balances |= _balances(table, source, basin, alone or source.per_basin)
    return balances


def _balances(table: pd.DataFrame, source: Source, basin: str, alone: bool) -> dict[int, float]:
    headings = list(table.columns)
    column = (
        require_column(headings, source.variable) if source.variable else find_column(headings, _BALANCES)
    )
    at_year = find_column(headings, _YEARS)
    if column is None or at_year is None:
        raise InputError("it needs the columns year and mass_balance; rename them, or set `variable`")
    dated = table.iloc[:, at_year].str.match(r"\d")
    below = (cell for cell in table.iloc[:, column][~dated] if is_unit(cell))
    stated = source.units or split_heading(headings[column])[1] or next(below, None)
    if not stated:
        raise InputError("it does not state the units of the balance; set `units` to mm or m (of water)")
    table = table[dated]
    for name, value in source.where.items():
        table = table[table.iloc[:, require_column(headings, name)].str.casefold() == value.casefold()]
    if table.empty:
        raise InputError("it has no row with a year; check `where`")
    if (own := _rows_of(table, basin, source.id)) is None:
        _require_one_basin(alone)
    table = table if own is None else own
    when = table.iloc[:, at_year]
    if when.str.fullmatch(r"\d{4}(/(\d\d)?\d\d)?").all():
        years = when.str[:4].astype(int).to_numpy() + when.str.contains("/").to_numpy()
    else:
        years = pd.DatetimeIndex(parse_dates(when, source.date_format)[0]).year.to_numpy()
    values = numbers(table.iloc[:, column], source.decimal)
    # -99 and -999 mm are ordinary balances.
    values = units.convert(
        np.where(sentinel_mask(values) & (np.abs(values) > 9000), np.nan, values), stated, "mm"
    )
    bins = find_column(headings, ("areaofelevationbin",))
    weights = np.ones(len(values)) if bins is None else numbers(table.iloc[:, bins], source.decimal)
    glacier = find_column(headings, ("glacierid", "glaciername", "wgmsid"))
    if (glacier is not None and table.iloc[:, glacier].nunique() > 1) or (
        bins is None and when.duplicated().any()
    ):
        raise InputError("it has several glaciers, or a year twice; set `where`, such as {glacier name: ...}")
    if np.abs(np.nan_to_num(values)).max(initial=0) > 30_000:
        raise InputError(f"read as {stated}, its balances are implausible; correct `units`")
    known = ~np.isnan(values * weights * years)
    return {
        int(year): float(
            np.average(values[known & (years == year)], weights=weights[known & (years == year)])
        )
        for year in np.unique(years[known])
    }
