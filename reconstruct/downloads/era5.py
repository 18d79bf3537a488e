"""ERA5 as a daily NetCDF file for each basin and decade, on the days of the basin's gauge."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xarray as xr

from reconstruct.core.atomic import replacing
from reconstruct.core.credits import known
from reconstruct.core.errors import InputError
from reconstruct.core.periods import DAY, Period
from reconstruct.downloads.boxes import Box, gathered
from reconstruct.downloads.era5_store import CELL_DEG, Store, centres, hour_of
from reconstruct.downloads.fetching import Fetching, understood
from reconstruct.downloads.outlines import Place
from reconstruct.downloads.settings import ERA5, ERA5_VARIABLES, OPEN_METEO, OVERLAP
from reconstruct.execution.progress import tracked
from reconstruct.io.grids.products import FORMULAS

_HOURLY = (
    "precipitation",
    "shortwave_radiation",
    "temperature_2m",
    "dew_point_2m",
    "wind_u_component_10m",
    "wind_v_component_10m",
)
_UNITS = dict(zip(ERA5_VARIABLES, ("mm/day", "degC", "degC", "degC", "%", "W m-2", "m s-1"), strict=True))

#: ECMWF's newest two to three months are preliminary, so the next fetch reads these days again.
_PRELIMINARY = 120 * DAY
#: One variable may reach the store a few days after another.
_LAG = 7 * DAY
#: Basins share a box if that adds at most this many square degrees, and makes it no larger than this.
_WASTE, _LARGEST = 0.5, 25.0
#: A decade of hours is read for about this many cells at once, which take 2 MB each.
_CELLS_AT_ONCE = 100


@dataclass(frozen=True)
class _Decade:
    """One file, the days that it should hold, and the first and last that must be read for it."""

    path: Path
    box: Box
    utc_offset: int
    days: np.ndarray
    due: tuple[np.datetime64, np.datetime64]


def require_client() -> None:
    """Refuse to begin without the library that reads the store."""
    if not find_spec("omfiles"):
        raise InputError(
            "ERA5 is read with the library omfiles, which a plain install leaves out as it is under the GPL; "
            "install the extra `era5` of streamflow-reconstruct, or run: pip install omfiles"
        )


def fetch_era5(places: Sequence[Place], period: Period, fetching: Fetching) -> None:
    """Get the days of a period, as far as ERA5 has them, that the basins lack or hold as preliminary."""
    tally = fetching.start("ERA5", "weather", (fetching.folder / ERA5).parents[1], known("era5"), OPEN_METEO)
    with understood("Open-Meteo"):
        store = Store(fetching.web)
    first, last = np.datetime64(max(period[0], OVERLAP[0])), min(np.datetime64(period[1]), store.last_day)
    if first > last:
        raise InputError(f"it ends on {store.last_day}; start `period` or `fetch.since` earlier")
    alike: dict[object, list[_Decade]] = defaultdict(list)
    for place in places:
        for decade in _decades(place, np.arange(first, last + DAY), store.last_day, fetching.folder):
            if decade:
                alike[decade.due, decade.utc_offset].append(decade)
            else:
                tally.kept += 1
    batches = [batch for decades in alike.values() for batch in _by_box(decades)]
    for box, decades in tracked(batches, "ERA5, by box and decade", len(batches), brief=fetching.dry_run):
        days = np.arange(decades[0].due[0], decades[0].due[1] + DAY)
        start = hour_of(days[0]) - decades[0].utc_offset
        # A total is stamped at the end of its hour, so the last day needs the next midnight too.
        hours = range(start, start + 24 * len(days) + 1)
        if fetching.dry_run:
            tally.size += store.size(_HOURLY, box, hours)
        else:
            weather = _weather(store, box, days, hours)
            for decade in decades:
                with fetching.findings.collecting(decade.path.parent.name):
                    _write(decade, weather, store.last_day)
        tally.downloaded += len(decades)


def daily(hourly: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Make days of the `_HOURLY` variables, whose last axis runs from a day's start to the last day's end.

    A day that lacks an hour is NaN.

    >>> rain = np.array([9.0, *[0] * 23, 2])
    >>> daily([rain, *np.ones((5, 25))])["pr"]
    array([2.])
    """
    rain, sun = (values[..., 1:].reshape(*values.shape[:-1], -1, 24) for values in hourly[:2])
    air, dew, east, north = (values[..., :-1].reshape(rain.shape) for values in hourly[2:])
    return {
        "pr": rain.sum(-1),
        "tas": air.mean(-1),
        "tasmin": air.min(-1),
        "tasmax": air.max(-1),
        "hurs": FORMULAS["hurs"].function(air + 273.15, dew + 273.15).mean(-1),
        "rsds": sun.mean(-1),
        "sfcwind": np.hypot(east, north).mean(-1),
    }


def _decades(
    place: Place, wanted: np.ndarray, last_day: np.datetime64, folder: Path
) -> Iterator[_Decade | None]:
    """Go through a basin's files, both wanted and here. None stands for one that needs nothing."""
    # Half a cell more on each side gives two cells or more each way, which show their size.
    bounds = np.add(place.outline.bounds, np.array([-1, -1, 1, 1]) * 0.501 * CELL_DEG)
    box, pattern = Box.around(bounds, CELL_DEG, edge=CELL_DEG / 2), folder / ERA5.format(basin=place.id)
    starts = wanted.astype("datetime64[Y]").astype(int) // 10 * 10 + 1970
    by_name = {pattern.name.replace("*", f"{start}s"): wanted[starts == start] for start in np.unique(starts)}
    for name in sorted({*by_name, *(path.name for path in pattern.parent.glob(pattern.name))}):
        days, held = by_name.get(name, wanted[:0]), _held(pattern.with_name(name))
        final = wanted[:0]
        if held:
            held_days = held["time"].to_numpy().astype(wanted.dtype)
            days, read_on = np.union1d(days, held_days), np.datetime64(held.attrs["store_last_day"])
            days = np.arange(days[0], days[-1] + DAY)
            if _fits(held, box, place.utc_offset):
                final = held_days[
                    _whole(held) & ((held_days <= read_on - _PRELIMINARY) | (last_day <= read_on))
                ]
        due = np.setdiff1d(days[days <= last_day], final)
        yield (
            _Decade(pattern.with_name(name), box, place.utc_offset, days, (due[0], due[-1]))
            if len(due)
            else None
        )


def _by_box(waiting: list[_Decade]) -> Iterator[tuple[Box, list[_Decade]]]:
    """Part the files of the same days by the box that serves them."""
    for box in gathered((decade.box for decade in waiting), _WASTE, _LARGEST):
        if served := [decade for decade in waiting if box.covers(decade.box)]:
            yield box, served
        waiting = [decade for decade in waiting if not box.covers(decade.box)]


def _weather(store: Store, box: Box, days: np.ndarray, hours: range) -> xr.Dataset:
    lat, lon = centres(box)
    tall, strips = max(_CELLS_AT_ONCE // len(lon), 1) * CELL_DEG, []
    for south in np.arange(box.south, box.north, tall):
        strips.append(
            daily(store.hourly(_HOURLY, box._replace(south=south, north=min(south + tall, box.north)), hours))
        )
    variables = {
        name: (("time", "lat", "lon"), np.moveaxis(np.concatenate([strip[name] for strip in strips]), -1, 0))
        for name in _UNITS
    }
    coordinates = {"time": days.astype("datetime64[ns]"), "lat": lat, "lon": lon}
    return xr.Dataset({**variables, "orog": (("lat", "lon"), store.heights(box))}, coordinates)


def _write(decade: _Decade, weather: xr.Dataset, last_day: np.datetime64) -> None:
    """Lay new values over those of a file. A day that the store lacks keeps what it had."""
    lat, lon = centres(decade.box)
    weather = weather.sel(lat=lat, lon=lon).reindex(time=decade.days.astype("datetime64[ns]"))
    if (held := _held(decade.path)) and _fits(held, decade.box, decade.utc_offset):
        weather = weather.combine_first(held)
    if (whole := _whole(weather)).any():
        units = _UNITS | {"orog": "m", "lat": "degrees_north", "lon": "degrees_east"}
        for name in units:
            weather[name].attrs = {"units": units[name]}
        weather.attrs = {
            "source": "ERA5",
            "references": f"{known('era5')} {OPEN_METEO}".replace("{year}", str(date.today().year)),
            "license": known("era5").license,
            "utc_offset": decade.utc_offset,
            "store_last_day": str(last_day),
        }
        with replacing(decade.path) as draft:
            weather.to_netcdf(draft, encoding={name: {"zlib": True, "complevel": 1} for name in _UNITS})
    if len(gaps := decade.days[~whole & (decade.days < last_day - _LAG)]):
        raise InputError(f"the store of ERA5 lacks {len(gaps):,} days, the first on {gaps[0]}")


def _held(path: Path) -> xr.Dataset | None:
    """Read a file that an earlier fetch wrote, unless it is absent or damaged."""
    with suppress(OSError, ValueError, RuntimeError):
        if (
            held := xr.load_dataset(path, engine="netcdf4")
        ).keys() >= _UNITS.keys() and "store_last_day" in held.attrs:
            return held
    return None


def _fits(held: xr.Dataset, box: Box, utc_offset: int) -> bool:
    same_cells = map(np.array_equal, (held["lat"], held["lon"]), centres(box))
    return all(same_cells) and held.attrs["utc_offset"] == utc_offset


def _whole(weather: xr.Dataset) -> np.ndarray:
    """Mark the days that have every variable in every cell."""
    return ~np.any([np.isnan(weather[name].to_numpy()).any((1, 2)) for name in _UNITS], axis=0)
