"""Gauge records in (basin, time) arrays, such as GRDC's and Caravan's NetCDF files."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.core.errors import InputError
from reconstruct.core.settings import suggestion
from reconstruct.core.wording import listed
from reconstruct.io.grids.files import labels_in, open_dataset
from reconstruct.io.licences import names_grdc
from reconstruct.io.messages import file_name
from reconstruct.io.tables.contract import Record, SeriesQuery, Station
from reconstruct.io.tables.providers import poorly_covered
from reconstruct.io.tables.quantities import is_quantity

_GRDC_FLOW = "runoff_mean"
_GRDC_EPOCH = np.datetime64("1700-01-01", "s")


def array_records(path: str, query: SeriesQuery) -> list[Record]:
    """Read the series of the wanted basins, and of no others."""
    with open_dataset(path) as dataset:
        grdc = _GRDC_FLOW in dataset and "geo_x" in dataset.variables
        caravan = "total_precipitation_sum" in dataset
        variable = dataset[_variable_name(dataset, query, grdc)]
        time_name, time = _time(variable, grdc)
        across = [str(name) for name in variable.dims if name != time_name]
        across = [name for name in across if variable.sizes[name] > 1] or across[:1]
        if len(across) > 1:
            raise InputError(f"{variable.name} lies on {variable.dims}; a gauge array needs (basin, time)")
        credits = " ".join(
            str(dataset.attrs.get(key)) for key in ("institution", "references", "creator_name")
        )
        provider = "Caravan" if caravan else "GRDC" if grdc or names_grdc(credits) else ""
        units = "m3/s" if grdc else variable.attrs.get("units", variable.attrs.get("unit"))
        units = "mm/day" if caravan and variable.name == "streamflow" else units
        if not across:
            label = file_name(path).split(".")[0] if caravan else None
            return [Record(time, variable.to_numpy(), label, units, station=Station(provider))]
        gauges = station_table(dataset, across[0])
        labels = _labels(gauges, across[0], query)
        # Without a match, a few ids serve the message.
        wanted = [n for n, label in enumerate(labels) if query.ids.match(label)] or [*range(len(labels))[:9]]
        chosen = dataset.isel({across[0]: wanted})

        def rows(name: object) -> np.ndarray:
            return chosen[name].transpose(across[0], time_name, ...).to_numpy().reshape(len(wanted), -1)

        values = rows(variable.name)
        if grdc and "flag" in chosen and (np.diff(time) > np.timedelta64(20, "D")).all():
            values = np.where(poorly_covered(rows("flag")), np.nan, values)
    described = zip(wanted, values, gauges.iloc[wanted].to_dict("records"), strict=True)
    return [
        Record(time, flow, labels[n], units, station=_station(row, provider)) for n, flow, row in described
    ]


def station_table(dataset: xr.Dataset, dimension: Hashable) -> pd.DataFrame:
    """Gather the variables that have one number or text for each station, in rows that count from 1."""
    cells = {
        str(name): array.to_numpy() for name, array in dataset.variables.items() if array.dims == (dimension,)
    }
    columns = {
        name: values if values.dtype.kind in "iuf" else labels_in(values) for name, values in cells.items()
    }
    return pd.DataFrame(columns, range(1, dataset.sizes[dimension] + 1))


def _variable_name(dataset: xr.Dataset, query: SeriesQuery, grdc: bool) -> str:
    names = [str(name) for name in dataset.data_vars]
    if given := query.source.variable or (_GRDC_FLOW if grdc else None):
        if given not in names:
            raise InputError(f"there is no variable {given!r}; {suggestion(given, names)}")
        return given
    named = [name for name in names if is_quantity(name, query.quantity)] or names
    if len(named) != 1:
        raise InputError(
            f"it is not clear which variable is wanted; set `variable` to one of {listed(named, 30)}"
        )
    return named[0]


def _time(variable: xr.DataArray, grdc: bool) -> tuple[str, np.ndarray]:
    for name in map(str, variable.dims):
        stamps = variable[name].to_numpy()
        if stamps.dtype.kind == "M":
            return name, stamps
        if grdc and name == "time" and stamps.dtype.kind in "if":
            # Some of GRDC's exports leave the units of time out.
            return name, _GRDC_EPOCH + stamps.astype(np.int64).astype("timedelta64[D]")
    raise InputError(
        f"{variable.name} has no dimension of real dates; give its time units such as 'days since 1900-01-01'"
    )


def _labels(gauges: pd.DataFrame, dimension: str, query: SeriesQuery) -> list[str]:
    """Take the ids from whichever variable along the basins names the most of them."""
    if query.source.id and query.source.id not in gauges:
        raise InputError(f"there are no ids in {query.source.id!r}; {suggestion(query.source.id, [*gauges])}")
    named = [name for name in gauges if name == dimension or gauges[name].dtype.kind == "O" or "id" in name]
    names = [query.source.id] if query.source.id else sorted(named, key=lambda name: name != dimension)
    if not names:
        raise InputError(f"the dimension {dimension!r} has no ids; add a coordinate of basin ids")
    candidates = [labels_in(gauges[name].to_numpy()) for name in names]
    return max(candidates, key=lambda labels: len(query.ids.assign(labels)))


def _station(gauge: dict[str, Any], provider: str) -> Station:
    """Describe a gauge. Only a known provider's bare ``area``, ``lon`` and ``lat`` are surely its own."""
    figures = {key: value for key, value in gauge.items() if isinstance(value, int | float) and value > -999}
    area = figures.get("area_km2", figures.get("area", 0) if provider else 0)
    lon, lat = figures.get("geo_x", figures.get("lon")), figures.get("geo_y", figures.get("lat"))
    name = " at ".join(
        map(str, filter(None, (gauge.get("river_name"), gauge.get("station_name", gauge.get("name")))))
    )
    outlet = (lon, lat) if provider and lon is not None and lat is not None else None
    return Station(provider, name, outlet, area if area > 0 else None)
