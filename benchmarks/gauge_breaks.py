"""Breaks and changes of unit planted in real records, and alarms on those records as they are."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from scipy.signal import lfilter

from benchmarks.real_data import DATA
from benchmarks.tables import Rows, Tables
from reconstruct.analysis.breaks import as_reference, find_breaks
from reconstruct.analysis.water_balance import WaterBalance, water_balance
from reconstruct.core.errors import Findings, InputError
from reconstruct.core.periods import Observations, Step, period_bounds, span
from reconstruct.core.sun import extraterrestrial_radiation, oudin
from reconstruct.io.gauge_checks import check_against_precipitation, refuse_implausible
from reconstruct.io.unit_changes import refuse_unit_change
from reconstruct.pipeline.study.breaks import nearest_basins

SETS = ("us_maurer", "us_daymet", "us_era5", "mopex", "swiss", "world")


@dataclass(frozen=True)
class Record:
    corpus: str
    basin: str
    place: tuple[float, float]
    area_km2: float
    observed: Observations
    pr: np.ndarray
    balance: WaterBalance


def records(half: int) -> Iterator[Record]:
    """Yield the tuning half (0) or the reporting half (1). A gauge, or a Swiss river system, is in one."""
    for name in SETS:
        folder = DATA / "corpus" / name
        basins = pd.read_csv(folder / "basins.csv", dtype={"basin": str, "downstream": str}, index_col=0)
        corpus = xr.load_dataset(folder / f"{name}.nc")
        tas = corpus["tmean"] if "tmean" in corpus else (corpus["tmin"] + corpus["tmax"]) / 2
        for basin, row in basins.iterrows():
            outlet = basin
            while "downstream" in basins and basins.at[outlet, "downstream"] in basins.index:
                outlet = basins.at[outlet, "downstream"]
            if zlib.crc32(outlet.removeprefix("hysets_").encode()) % 2 != half:
                continue
            pr, warmth, flow = (v.sel(basin=basin).to_series() for v in (corpus.prcp, tas, corpus.q_obs))
            pr, warmth = pr.fillna(pr.mean()), warmth.fillna(warmth.mean()).to_numpy()
            pet = oudin(warmth, extraterrestrial_radiation(row["lat"], pr.index.day_of_year))
            observed = Observations.from_series(flow)
            balance = water_balance(pr.index.to_numpy(), pr.to_numpy(), warmth, pet, span(observed))
            pr = pr.to_numpy()[flow.notna()]
            yield Record(name, basin, (row["lat"], row["lon"]), row["area_km2"], observed, pr, balance)


def reservoir(flow: np.ndarray, days: float) -> np.ndarray:
    """Pass 70% of the flow through a linear store, which keeps the volume."""
    kept = np.exp(-1 / days)
    return 0.3 * flow + 0.7 * lfilter([1 - kept], [1, -kept], flow, zi=[kept * flow.mean()])[0]


CHANGES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "None": np.copy,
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


def _breaks(corpus: list[Record], name: str, step: Step, neighbours: str) -> dict[str, object]:
    """Plant a change from a day in the middle 40% of each record, or from one day in all records of a set."""
    rng, reported, clear, errors = np.random.default_rng(0), [], [], []
    for group in filter(None, ([record for record in corpus if record.corpus == key] for key in SETS)):
        days = [record.observed.start[int(len(record.observed) * rng.uniform(0.3, 0.7))] for record in group]
        days = [np.sort(days)[len(days) // 2]] * len(days) if neighbours == "changed too" else days
        changed, references = {}, {}
        for record, day in zip(group, days, strict=True):
            part = slice(np.searchsorted(record.observed.start, day), None)
            changed[record.basin] = _step_of(planted(record.observed, CHANGES[name], part), step)
            source = changed[record.basin] if neighbours == "changed too" else record.observed
            references[record.basin] = None if neighbours == "none" else as_reference(source, record.balance)
        nearest = nearest_basins({record.basin: record.place for record in group})
        for record, day in zip(group, days, strict=True):
            near = list(filter(None, map(references.get, nearest[record.basin])))
            breaks = find_breaks(changed[record.basin], record.balance, near=near)
            reported.append(bool(breaks))
            clear.append(any(step.clear for step in breaks))
            errors += [min(abs(step.day - day.item()).days for step in breaks) / 30.44] if breaks else []
    wet = [record.observed.value.mean() > 1.5 for record in corpus]
    dating = "" if name == "None" else "{:.0f}, {:.0f}".format(*np.quantile(errors, [0.5, 0.9]))
    return {
        "Planted": name,
        "Gauge": step,
        "Neighbours": neighbours,
        f"Reported, of {len(corpus)} (%)": f"{100 * np.mean(reported):.1f}",
        "Clear (%)": f"{100 * np.mean(clear):.1f}",
        "Reported in wet basins (%)": f"{100 * np.mean(np.compress(wet, reported)):.1f}",
        "Dating error, median and 90% (months)": dating,
    }


def _unit_check(record: Record, observed: Observations) -> str:
    with suppress(InputError):
        steps = refuse_unit_change(observed, record.area_km2, record.balance.sample(observed.start))
        return "break" if steps else ""
    return "error"


def _units(corpus: list[Record], step: Step) -> Rows:
    """Multiply or divide a stretch at the start, at the end or inside, in turn, in every second record."""
    rng, rows = np.random.default_rng(0), []
    for factor in (1, 10, 35.3, 1000, "mm/day and m3/s"):
        row = {"Gauge": step, "Factor": str(factor)}
        for name, days in {"3 months (%)": 91, "2 years (%)": 730, "Half (%)": 10**6}.items():
            refused, noticed = [], []
            for number, record in enumerate(corpus[::2]):
                size = record.area_km2 / 86.4 if isinstance(factor, str) else factor
                if isinstance(factor, str) and 0.4 < size < 2.5:
                    continue
                count, scale = len(record.observed), partial(np.multiply, size ** (-1) ** number)
                length = min(days, count // 2)
                start = (0, count - length, rng.integers(count - length))[number // 2 % (2 + (days < 1000))]
                changed = _step_of(planted(record.observed, scale, slice(start, start + length)), step)
                refused.append((outcome := _unit_check(record, changed)) == "error")
                noticed.append(bool(outcome or days < 1000 or find_breaks(changed, record.balance)))
            row[name] = f"{100 * np.mean(refused):.1f}"
        rows.append(row | {"Half, error or break (%)": f"{100 * np.mean(noticed):.1f}"})
    return rows


def _is_error(record: Record, step: Step, years: int, factor: float) -> bool:
    """Check the record's first years, all in a wrong unit or as they are, as the only basin of a recipe."""
    findings, observed = Findings(), record.observed[: 365 * years].scaled(factor)
    with findings.collecting():
        refuse_implausible(observed, "mm/day", record.area_km2)
        ratio = check_against_precipitation("", observed, record.pr[: 365 * years], record.area_km2, findings)
    unit = factor == 1 and _unit_check(record, _step_of(observed, step)) == "error"
    return bool(findings.errors or ratio.scant or unit)


def measure() -> Tables:
    corpus = list(records(half=1))
    long = [record for record in corpus if len(record.observed) >= 12 * 365]
    cases = [(name, "daily", "untouched") for name in CHANGES]
    cases += [(name, "monthly", "untouched") for name in ("None", "Rating x 1.3", "Dam, 180 days")]
    cases += [("None", "daily", "none"), *(("Rating x 1.3", "daily", k) for k in ("none", "changed too"))]
    yield "breaks", [_breaks(long, *case) for case in cases]
    yield "units", _units(corpus, "daily") + _units(corpus, "monthly")
    columns = {f"Untouched, {step}": (step, 1) for step in ("daily", "monthly")}
    columns |= {f"x {factor:.4g}": ("daily", factor) for factor in (35.3, 1000, 1 / 35.3, 0.001)}
    rows = [
        {f"Errors in {len(corpus)} records": name}
        | {key: sum(_is_error(r, step, years, by) for r in corpus) for key, (step, by) in columns.items()}
        for name, years in {"First 2 years": 2, "First 4 years": 4, "Whole": 99}.items()
    ]
    yield "implausible", rows
