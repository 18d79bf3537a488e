"""All of a release that can be made from one basin alone, as plain data that can be cached."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from reconstruct.analysis.settings import AnalysisSettings
from reconstruct.archive.record import BasinRecord
from reconstruct.archive.series_csv import series_csv
from reconstruct.archive.stores import pack_store
from reconstruct.core.flags import Flag
from reconstruct.core.periods import Period
from reconstruct.core.state import State
from reconstruct.evaluation.disclosure import significant


def pack_basin(
    record: BasinRecord,
    analysis: AnalysisSettings | None = AnalysisSettings(),  # noqa: B008 (it is immutable)
    splices: Sequence[date] = (),
    period: Period | None = None,
) -> State:
    """Make one basin's Zarr chunks, CSV text and table rows. No restricted observation is in the result.

    Parameters
    ----------
    analysis
        None leaves out the analysis tables, which need a single series of discharge.
    splices
        The first day of each later forcing product, where the series are tested for a step.
    period
        The release's, if it may be longer than the basin's series.
    """
    basin = record.basin
    series = {"daily": record.daily, "monthly": record.monthly}
    stores = {step: dataset for step, dataset in series.items() if dataset is not None}
    text = {step: np.frombuffer(series_csv(dataset), np.uint8) for step, dataset in stores.items()}
    finest = next(iter(stores.values()))
    tables = {"bands": _bands(record), **record.tables}
    if record.skill is not None:
        tables["skill"] = record.skill
    if analysis is not None:
        from reconstruct.analysis.tables import analyse_basin

        observed = record.observed.scaled(basin.m3s_per_mm_day) if record.observed else None
        found = analyse_basin(
            finest, basin.area_km2, analysis, yearly=record.yearly, observed=observed, splices=splices
        )
        if observed and not (record.license and len(record.licensed or ()) >= len(observed)):
            _round_gauge_statistics(found)
        tables |= {f"analysis/{name}": table for name, table in found.items()}
    if record.license and record.licensed:
        licensed = record.licensed.scaled(basin.m3s_per_mm_day)
        for step, dataset in stores.items():
            values = licensed.values_on(dataset["time"].to_numpy())
            if np.isfinite(values).any():
                stores[step] = dataset.assign(discharge_observed=("time", values))
    published = any("discharge_observed" in dataset for dataset in stores.values())
    if period is not None:
        stores = {step: _padded(dataset, step, period) for step, dataset in stores.items()}
    if record.yearly is not None and record.yearly.data_vars:
        stores["yearly"] = record.yearly.reindex(year=_years(next(iter(stores.values()))))
    return {
        "row": _row(record, published) | _flagged(finest) | dict(record.summary),
        "outline": None if basin.geometry is None else np.frombuffer(basin.geometry.wkb, np.uint8),
        "stores": {step: pack_store(dataset) for step, dataset in stores.items()},
        "csv": text,
        "tables": {name: _columns(table) for name, table in tables.items()},
        "analysis": analysis and analysis.model_dump() | {"splices": [str(day) for day in splices]},
    }


def _round_gauge_statistics(analysis: Mapping[str, pd.DataFrame]) -> None:
    """Keep two digits of each figure that rests on a restricted record's annual values."""
    if (trends := analysis.get("observed_trends")) is not None:
        for name in ("observed_slope_per_year", "observed_p", "drift_per_year", "p"):
            trends[name] = significant(trends[name], 2)
    if (steps := analysis.get("steps")) is not None:
        for name in ("size", "percent", "standard_error", "p"):
            steps[name] = steps[name].mask(steps["reference"] == "gauge", significant(steps[name], 2))


def _padded(series: xr.Dataset, step: str, period: Period) -> xr.Dataset:
    """Extend a series to the release's period, with missing values where the basin has no forcing."""
    time = pd.date_range(*period, freq="D" if step == "daily" else "MS", unit="ns")
    if step == "monthly":
        time = time[time + pd.offsets.MonthEnd(0) <= pd.Timestamp(period[1])]
    return series if len(time) == series.sizes["time"] else series.reindex(time=time, fill_value={"flag": 0})


def _years(series: xr.Dataset) -> np.ndarray:
    years = series.indexes["time"][[0, -1]].year
    return np.arange(years[0], years[1] + 1)


def _columns(table: pd.DataFrame) -> dict[str, list]:
    dated = {name: str for name, dtype in table.dtypes.items() if dtype.kind == "M"}
    cells = (table.astype(dated) if dated else table).to_numpy(object, na_value=None)
    return dict(zip(map(str, table.columns), cells.T.tolist(), strict=True))


def _bands(record: BasinRecord) -> pd.DataFrame:
    bands = record.basin.bands
    return pd.DataFrame(
        {
            "lowest_m": bands.edges_m[:, 0],
            "highest_m": bands.edges_m[:, 1],
            "elevation_m": bands.elevation_m,
            "fraction": bands.fraction,
            "glacier_fraction": bands.glacier_fraction,
        }
    )


def _row(record: BasinRecord, published: bool) -> dict[str, Any]:
    basin = record.basin
    outlet = basin.outlet or (None, None)
    row = {
        "basin": basin.id,
        "name": basin.name,
        "river_system": basin.group,
        "source": record.source,
        "outlet_lon": outlet[0],
        "outlet_lat": outlet[1],
        "lon": basin.lon,
        "lat": basin.lat,
        "area_km2": basin.area_km2,
        "elevation_m": basin.elevation_m,
        "glacier_fraction": float(basin.bands.glacier_fraction.sum()),
        "gauge_step": record.observed.step if record.observed else None,
        "observations": "published" if published else "restricted" if record.observed else None,
        "observations_license": record.license if published else None,
    }
    for name in ("train", "test"):
        period = record.split and getattr(record.split, name)
        row[f"{name}_start"], row[f"{name}_end"] = map(str, period) if period else (None, None)
    return row


def _flagged(series: xr.Dataset) -> dict[str, Any]:
    if "flag" not in series:
        return {}
    flag = series.variables["flag"].set_dims(series["discharge"].sizes).to_numpy()
    flag = flag[np.isfinite(series["discharge"].to_numpy())]
    return {
        "extrapolated_fraction": float(np.mean(flag & Flag.EXTRAPOLATED > 0)),
        "has_band": not (flag & Flag.NO_BAND).all(),
        "has_glue": not (flag & Flag.NO_BEHAVIOURAL_RUNS).all(),
    }
