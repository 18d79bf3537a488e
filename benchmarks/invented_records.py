"""Invented basin results with every variable that a release can hold, made without fitting a model."""

from collections.abc import Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import shapely
import xarray as xr
from scipy.signal import lfilter

from reconstruct.analysis.settings import AnalysisSettings
from reconstruct.archive.manifest import AnalysisRecord
from reconstruct.archive.record import BasinResults, BasinSummary, NewRelease
from reconstruct.core.basin import Bands, Basin
from reconstruct.core.flags import FLAG_DTYPE, Flag
from reconstruct.core.periods import Observations, Split, in_period, monthly_means
from reconstruct.core.seeds import generator
from reconstruct.evaluation.metrics import scores
from reconstruct.pipeline.assess import analysis_rows
from reconstruct.pipeline.regional import regional_tables


def invented_basin(name: str, rng: np.random.Generator) -> Basin:
    lon, lat, radius = rng.uniform(70, 86), rng.uniform(39, 45), rng.uniform(0.1, 0.45)
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    reach = radius * (1 + 0.25 * np.sin(3 * angles + lon) + 0.1 * np.sin(7 * angles + lat))
    outline = shapely.Polygon(np.column_stack([lon + reach * np.cos(angles), lat + reach * np.sin(angles)]))
    lowest = np.arange(1000.0, 5000.0, 500.0)
    units = np.zeros((len(lowest), 3, 3))
    units[:, 0, 2] = [0.05, 0.1, 0.2, 0.25, 0.2, 0.08, 0.03, 0.01]
    units[-3:, 2, 2] = [0.03, 0.04, 0.01]
    bands = Bands(lowest + 250, np.column_stack([lowest, lowest + 500]), units)
    group = "West" if lon < 78 else "East"
    return Basin(name, 29000 * radius**2, lat, lon, bands, f"River {name}", group, geometry=outline)


def invented_record(name: str, first_year: int = 1901, last_year: int = 2019, seed: int = 0) -> BasinResults:
    """Return a melt-fed basin with storms, a trend, and a licensed record of the last twelve years."""
    rng = generator(seed, name)
    basin = invented_basin(name, generator(0, name, "basin"))
    time = pd.date_range(f"{first_year}-01-01", f"{last_year}-12-31")
    day, years = time.day_of_year.to_numpy(), np.arange(first_year, last_year + 1)

    def noise(memory: float, *shape: int) -> np.ndarray:
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal((*shape, len(time))))

    parts = {
        "rain": 0.3 + lfilter([0.15], [1, -0.85], rng.gamma(0.15, 3.0, len(time))),
        "snow": 2.5 * np.exp(-(((day - 160) / 35) ** 2) + 0.4 * noise(0.98)),
        "ice": np.exp(-(((day - 215) / 25) ** 2) + 0.3 * noise(0.9)),
    }
    scale = basin.m3s_per_mm_day * np.exp(rng.normal(0, 0.1) * np.linspace(-1, 1, len(time)))
    flow = sum(parts.values()) * scale
    members = flow * np.exp(0.08 * noise(0.95, 10))
    width = 1.35 + 0.1 * np.sin(day / 58) + 0.1 * np.tanh(np.log(flow / scale))
    series = {
        "discharge": flow,
        "discharge_raw": 0.93 * flow**1.005,
        "discharge_lower": flow / width,
        "discharge_upper": flow * width,
        "glue_p05": members.min(axis=0),
        "glue_p95": members.max(axis=0),
        "glue_members": members,
        "baseflow": 0.4 * flow,
    } | {f"discharge_{part}": values * scale for part, values in parts.items()}
    split = Split(
        train=(date(last_year - 8, 1, 1), date(last_year, 12, 31)),
        test=(date(last_year - 11, 1, 1), date(last_year - 9, 12, 31)),
    )
    train, test = in_period(time, split.train), in_period(time, split.test)
    flag = (train * Flag.FITTED + test * Flag.HELD_OUT).astype(FLAG_DTYPE)
    truth = flow * np.exp(rng.uniform(0.1, 0.4) * noise(0.9))
    observed = Observations.from_series(pd.Series(truth / basin.m3s_per_mm_day, time)[train | test])

    def dataset(values: dict[str, np.ndarray], axis: np.ndarray, flags: np.ndarray) -> xr.Dataset:
        flows = {key: (("member", "time")[-x.ndim :], x.astype(np.float32)) for key, x in values.items()}
        return xr.Dataset(flows | {"flag": ("time", flags)}, {"time": axis, "member": np.arange(10)})

    months, monthly_truth = monthly_means(truth, time)
    monthly = {key: monthly_means(values, time)[1] for key, values in series.items()}
    steps = {"daily": (series, truth, time), "monthly": (monthly, monthly_truth, months)}
    skill = [
        {"step": step, "period": period, "series": label, **scores(sim[key][on], obs[on])}
        | {"coverage": np.mean(((obs >= sim["discharge_lower"]) & (obs <= sim["discharge_upper"]))[on])}
        for step, (sim, obs, axis) in steps.items()
        for period, on in (("train", in_period(axis, split.train)), ("test", in_period(axis, split.test)))
        for label, key in (("corrected", "discharge"), ("raw", "discharge_raw"))
    ]
    area = 0.08 * basin.area_km2 * np.linspace(1.3, 0.9, len(years))
    return BasinResults(
        basin,
        daily=dataset(series, time.to_numpy(), flag),
        monthly=dataset(monthly, months, flag[time.is_month_start]),
        yearly=xr.Dataset({"glacier_area_km2": ("year", area)}, {"year": years}),
        skill=pd.DataFrame(skill),
        summary=BasinSummary("good" if skill[2]["nse"] > 0.6 else "poor"),
        split=split,
        observed=observed,
        licensed=observed,
        license="CC0-1.0",
        source="invented gauges",
    )


def analysed_release(
    records: Sequence[BasinResults], splices: Sequence[date] = (), **about: Any
) -> NewRelease:
    """Describe the dataset ``demo`` of these basins, with the tables that a run's regional stage makes."""
    settings = AnalysisSettings()
    rows = {record.basin.id: analysis_rows(record, settings, splices) for record in records}
    tables = regional_tables(
        rows, {record.basin.id: record.basin.group for record in records}, settings.alpha
    )
    analysis = AnalysisRecord(settings.periods, settings.alpha, tuple(splices))
    return NewRelease("demo", list(rows), tables=tables, analysis=analysis, **about)
