"""All of a release that can be made from one basin alone, as plain data that can be cached."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.archive.basin_rows import Columns, as_columns
from reconstruct.archive.record import BasinResults
from reconstruct.archive.redaction import public_path
from reconstruct.archive.series_csv import series_csv
from reconstruct.archive.stores import PackedStore, pack_store
from reconstruct.archive.variables import BITS
from reconstruct.core.flags import Flag
from reconstruct.core.periods import Period


@dataclass(frozen=True, eq=False)
class BasinPart:
    """One basin's part of a release, ready to be written. It holds no restricted observation.

    Attributes
    ----------
    row, tables
        Its cells of the basin table, and its rows of each further table.
    outline
        In well-known binary form, as bytes.
    stores, csv
        Its Zarr chunks and the bytes of its CSV file, by step.
    """

    row: dict[str, Any]
    tables: dict[str, Columns]
    outline: np.ndarray | None
    stores: dict[str, PackedStore]
    csv: dict[str, np.ndarray]


def pack_basin(results: BasinResults, period: Period | None = None) -> BasinPart:
    """Make one basin's Zarr chunks, CSV text and table rows. The release's `period` may exceed its series."""
    basin = results.basin
    series = {"daily": results.daily, "monthly": results.monthly}
    stores = {step: dataset for step, dataset in series.items() if dataset is not None}
    text = {step: np.frombuffer(series_csv(dataset), np.uint8) for step, dataset in stores.items()}
    flagged = _flagged(next(iter(stores.values())))
    tables = {"bands": _bands(results), **results.tables}
    if results.skill is not None:
        tables["skill"] = results.skill
    if results.license and results.licensed:
        licensed = results.licensed.scaled(basin.m3s_per_mm_day)
        for step, dataset in stores.items():
            values = licensed.values_on(dataset["time"].to_numpy())
            if np.isfinite(values).any():
                stores[step] = dataset.assign(discharge_observed=("time", values))
    published = any("discharge_observed" in dataset for dataset in stores.values())
    if period is not None:
        stores = {step: _padded(dataset, step, period) for step, dataset in stores.items()}
    if results.yearly is not None and results.yearly.data_vars:
        first, last = next(iter(stores.values())).indexes["time"][[0, -1]].year
        stores["yearly"] = results.yearly.reindex(year=np.arange(first, last + 1))
    summary = {name: value for name, value in vars(results.summary).items() if value is not None}
    return BasinPart(
        row=_row(results, published) | flagged | summary,
        tables={name: as_columns(table) for name, table in tables.items()},
        outline=None if basin.geometry is None else np.frombuffer(basin.geometry.wkb, np.uint8),
        stores={step: pack_store(dataset) for step, dataset in stores.items()},
        csv=text,
    )


def _padded(series: xr.Dataset, step: str, period: Period) -> xr.Dataset:
    """Extend a series to the release's period, with missing values where the basin has no forcing."""
    time = pd.date_range(*period, freq="D" if step == "daily" else "MS", unit="ns")
    if step == "monthly":
        time = time[time + pd.offsets.MonthEnd(0) <= pd.Timestamp(period[1])]
    return (
        series
        if len(time) == series.sizes["time"]
        else series.reindex(time=time, fill_value=dict.fromkeys(BITS, 0))
    )


def _bands(results: BasinResults) -> pd.DataFrame:
    bands = results.basin.bands
    return pd.DataFrame(
        {
            "lowest_m": bands.edges_m[:, 0],
            "highest_m": bands.edges_m[:, 1],
            "elevation_m": bands.elevation_m,
            "fraction": bands.fraction,
            "glacier_fraction": bands.glacier_fraction,
        }
    )


def _row(results: BasinResults, published: bool) -> dict[str, Any]:
    basin = results.basin
    outlet = basin.outlet or (None, None)
    row = {
        "basin": basin.id,
        "name": basin.name,
        "river_system": basin.group,
        "downstream": basin.downstream,
        "source": public_path(results.source),
        "outlet_lon": outlet[0],
        "outlet_lat": outlet[1],
        "lon": basin.lon,
        "lat": basin.lat,
        "area_km2": basin.area_km2,
        "elevation_m": basin.elevation_m,
        "glacier_fraction": float(basin.bands.glacier_fraction.sum()),
        "gauge_step": results.observed.step if results.observed else None,
        "observations": "published" if published else "restricted" if results.observed else None,
        "observations_license": results.license if published else None,
    }
    for name in ("train", "test"):
        period = results.split and getattr(results.split, name)
        has_days = period and period[0] <= period[1]
        row[f"{name}_start"], row[f"{name}_end"] = map(str, period) if period and has_days else (None, None)
    return row


def _flagged(series: xr.Dataset) -> dict[str, Any]:
    if "flag" not in series:
        return {}
    flag = series.variables["flag"].set_dims(series["discharge"].sizes).to_numpy()
    flag = flag[np.isfinite(series["discharge"].to_numpy())]
    # The runs of projections are meant to have neither a prediction interval nor GLUE.
    is_single = series["discharge"].ndim == 1
    return {
        "extrapolated_fraction": float(np.mean(flag & Flag.EXTRAPOLATED > 0)),
        "has_band": not (flag & Flag.NO_BAND).all() if is_single else None,
        "has_glue": not (flag & Flag.NO_BEHAVIOURAL_RUNS).all() if is_single else None,
    }
