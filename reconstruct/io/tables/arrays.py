"""Gauge records in (basin, time) arrays, such as GRDC's and Caravan's NetCDF files."""

import numpy as np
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
        labels = _labels(dataset, across[0], query)
        owners = query.ids.assign(labels)
        wanted = [n for n, label in enumerate(labels) if label in owners] or list(range(min(len(labels), 9)))
        chosen = dataset.isel({across[0]: wanted})

        def rows(name: object) -> np.ndarray:
            return chosen[name].transpose(across[0], time_name, ...).to_numpy().reshape(len(wanted), -1)

        values = rows(variable.name)
        if grdc and "flag" in chosen and (np.diff(time) > np.timedelta64(20, "D")).all():
            values = np.where(poorly_covered(rows("flag")), np.nan, values)
        stations = [_station(chosen.isel({across[0]: at}), provider) for at in range(len(wanted))]
        return [
            Record(time, values[at], labels[n], units, station=stations[at]) for at, n in enumerate(wanted)
        ]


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


def _labels(dataset: xr.Dataset, dimension: str, query: SeriesQuery) -> list[str]:
    """Take the ids from whichever variable along the basins names the most of them."""
    along = [str(name) for name, variable in dataset.variables.items() if variable.dims == (dimension,)]
    if query.source.id and query.source.id not in along:
        raise InputError(f"there are no ids in {query.source.id!r}; {suggestion(query.source.id, along)}")
    named = [name for name in along if name == dimension or dataset[name].dtype.kind in "OSU" or "id" in name]
    names = [query.source.id] if query.source.id else sorted(named, key=lambda name: name != dimension)
    if not names:
        raise InputError(f"the dimension {dimension!r} has no ids; add a coordinate of basin ids")
    candidates = [labels_in(dataset[name].to_numpy()) for name in names]
    return max(candidates, key=lambda labels: len(query.ids.assign(labels)))


def _station(gauge: xr.Dataset, provider: str) -> Station:
    def first(*names: str) -> object:
        return next((gauge[name].item() for name in names if name in gauge and not gauge[name].dims), None)

    def figure(*names: str) -> float | None:
        value = first(*names)
        return float(value) if isinstance(value, int | float) and value > -999 else None

    area = figure("area_km2", "area") if provider else figure("area_km2")
    lon, lat = (figure("geo_x", "lon"), figure("geo_y", "lat")) if provider else (None, None)
    parts = [part for part in (first("river_name"), first("station_name", "name")) if part]
    name = " at ".join(labels_in(np.array(parts, object)))
    outlet = None if lon is None or lat is None else (lon, lat)
    return Station(provider, name, outlet, area if area and area > 0 else None)
