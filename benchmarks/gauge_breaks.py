"""Breaks and changes of unit planted in real records, and alarms on those records as they are."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

from benchmarks.real_data import DATA
from benchmarks.tables import Rows, Tables
from reconstruct.analysis.breaks import find_breaks
from reconstruct.analysis.water_balance import WaterBalance, water_balance
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Observations, Step, period_bounds, span
from reconstruct.forcing.pet import extraterrestrial_radiation, oudin
from reconstruct.io.gauge_checks import check_against_precipitation, refuse_implausible
from reconstruct.io.unit_changes import refuse_unit_change

SETS = ("us_maurer", "us_daymet", "us_era5", "mopex", "swiss", "world")


@dataclass(frozen=True)
class Record:
    corpus: str
    basin: str
    area_km2: float
    observed: Observations
    pr: pd.Series
    balance: WaterBalance


def records(half: int) -> Iterator[Record]:
    """Yield the tuning half (0) or the reporting half (1). A gauge, or a Swiss river system, is in one."""
    for name in SETS:
        folder = DATA / "corpus" / name
        basins = pd.read_csv(folder / "basins.csv", dtype={"basin": str, "downstream": str}).set_index(
            "basin"
        )
        corpus = xr.load_dataset(folder / f"{name}.nc")
        tas = corpus["tmean"] if "tmean" in corpus else (corpus["tmin"] + corpus["tmax"]) / 2
        for basin, row in basins.iterrows():
            outlet = basin
            while "downstream" in basins and basins.at[outlet, "downstream"] in basins.index:
                outlet = basins.at[outlet, "downstream"]
            if zlib.crc32(outlet.removeprefix("hysets_").encode()) % 2 != half:
                continue
            pr, warmth, flow = (
                v.sel(basin=basin).to_series() for v in (corpus["prcp"], tas, corpus["q_obs"])
            )
            pr, warmth = pr.fillna(pr.mean()), warmth.fillna(warmth.mean()).to_numpy()
            pet = oudin(warmth, extraterrestrial_radiation(row["lat"], pr.index.day_of_year))
            observed = Observations.from_series(flow)
            balance = water_balance(pr.index.to_numpy(), pr.to_numpy(), warmth, pet, span(observed))
            yield Record(name, basin, row["area_km2"], observed, pr, balance)


def reservoir(flow: np.ndarray, days: float) -> np.ndarray:
    """Pass 70% of the flow through a linear store, which keeps the volume."""
    kept = np.exp(-1 / days)
    return 0.3 * flow + 0.7 * lfilter([1 - kept], [1, -kept], flow, zi=[kept * flow.mean()])[0]


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Rating x 1.3": lambda flow: 1.3 * flow,
    "Rating / 1.3": lambda flow: flow / 1.3,
    "Rating x 1.5": lambda flow: 1.5 * flow,
    "Dam, 20 days": lambda flow: reservoir(flow, 20),
    "Dam, 180 days": lambda flow: reservoir(flow, 180),
}


def planted(observed: Observations, change: Callable[[np.ndarray], np.ndarray], part: slice) -> Observations:
    value = observed.value.copy()
    value[part] = change(value[part])
    return replace(observed, value=value)


def _step_of(observed: Observations, step: Step) -> Observations:
    if step == "daily":
        return observed
    starts, which = np.unique(period_bounds(observed.start, step)[0], return_inverse=True)
    return Observations(*period_bounds(starts, step), np.bincount(which, observed.value) / np.bincount(which))


def _share(hits: Iterable[object]) -> str:
    return f"{100 * np.mean([bool(hit) for hit in hits]):.1f}"


def _breaks(corpus: list[Record]) -> Rows:
    """Plant each change from a day in the middle 40% of every record of twelve years or more."""
    long = [record for record in corpus if len(record.observed) >= 12 * 365]
    cases: list[tuple[str, Step]] = [("None", "daily"), ("None", "monthly")]
    cases += [(name, "daily") for name in CHANGES]
    cases += [("Rating x 1.3", "ten-day"), ("Rating x 1.3", "monthly"), ("Dam, 180 days", "monthly")]
    rows = []
    for name, step in cases:
        rng, results, errors = np.random.default_rng(0), [], []
        for record in long:
            start = int(len(record.observed) * rng.uniform(0.3, 0.7))
            changed = planted(record.observed, CHANGES.get(name, np.copy), slice(start, None))
            breaks = find_breaks(_step_of(changed, step), record.balance)
            results.append((record, breaks))
            if breaks and name in CHANGES:
                days = np.array([one.day for one in breaks], "datetime64[D]")
                errors.append(np.abs(np.searchsorted(changed.start, days) - start).min() / 30.44)
        wet = [breaks for record, breaks in results if record.observed.value.mean() > 1.5]
        rows.append(
            {
                "Planted": name,
                "Gauge": step,
                "Records": len(long),
                "Reported (%)": _share(breaks for _, breaks in results),
                "Clear (%)": _share(any(one.clear for one in breaks) for _, breaks in results),
                "Reported in wet basins (%)": _share(wet),
                "Dating error, median and 90% (months)": ", ".join(
                    f"{months:.0f}" for months in (np.quantile(errors, [0.5, 0.9]) if errors else ())
                ),
            }
        )
    return rows


def _refused(record: Record, observed: Observations) -> bool:
    try:
        refuse_unit_change(observed, record.area_km2, record.balance.sample(observed.start))
    except InputError:
        return True
    return False


def _units(corpus: list[Record]) -> Rows:
    """Multiply or divide a stretch at the start, at the end or inside, in turn, in every second record."""
    rows, rng = [], np.random.default_rng(0)
    for step in ("daily", "monthly"):
        as_it_is = [_refused(record, _step_of(record.observed, step)) for record in corpus]
        row = {"Gauge": step, "Factor": "none", "Untouched": f"{sum(as_it_is)} of {len(corpus)}"}
        rows.append(row)
        for factor in (10, 35.3, 1000):
            row = {"Gauge": step, "Factor": str(factor)}
            for name, days in {"3 months (%)": 91, "2 years (%)": 730, "Half (%)": 10**6}.items():
                hits = []
                for number, record in enumerate(corpus[::2]):
                    count, scale = len(record.observed), factor ** (-1) ** number
                    length = min(days, count // 2)
                    start = (0, count - length, rng.integers(count - length))[number % 3]
                    changed = planted(
                        record.observed, partial(np.multiply, scale), slice(start, start + length)
                    )
                    hits.append(_refused(record, _step_of(changed, step)))
                row[name] = _share(hits)
            rows.append(row)
    return rows


def _implausible(record: Record, factor: float) -> bool:
    findings, observed = Findings(), record.observed.scaled(factor)
    with findings.collecting():
        refuse_implausible(observed, "mm/day", record.area_km2)
        check_against_precipitation(record.basin, observed, record.pr, record.area_km2, findings)
    return bool(findings.errors)


def measure() -> Tables:
    corpus = list(records(half=1))
    yield "breaks", _breaks(corpus)
    yield "units", _units(corpus)
    factors = {"1": 1, "x 35.3": 35.3, "x 1000": 1000, "/ 35.3": 1 / 35.3, "/ 1000": 1e-3}
    refused = {
        name: sum(_implausible(record, factor) for record in corpus) for name, factor in factors.items()
    }
    yield "implausible", [{"Factor on the whole record": f"Refused, of {len(corpus)}"} | refused]
