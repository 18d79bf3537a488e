"""From a model's prediction to a basin's published series: correct, band and flag it."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field

from reconstruct.analysis.baseflow import baseflow
from reconstruct.bias_correction.chain import Chain, chain_from
from reconstruct.core.basin import Basin, Case
from reconstruct.core.errors import InputError
from reconstruct.core.flags import FLAG_DTYPE, Flag
from reconstruct.core.periods import (
    DAY,
    Observations,
    Period,
    Split,
    as_days,
    axis_step,
    in_period,
    monthly_means,
    period_bounds,
)
from reconstruct.core.seeds import generator
from reconstruct.core.settings import Settings
from reconstruct.core.simulator import SOURCES
from reconstruct.core.state import State
from reconstruct.evaluation.metrics import s_test
from reconstruct.uncertainty import flow_bands, glue
from reconstruct.uncertainty.bands import apply_band
from reconstruct.uncertainty.extrapolation import fit_range, outside_range

#: Of the saved state. The constants that corrections and bands use to apply a state are part of it.
FORMAT = 1

_SPIN_UP = 365 * DAY


class SeriesSettings(Settings):
    """How a prediction is corrected, and how GLUE chooses its runs."""

    correction: Chain = Field(default_factory=lambda: chain_from("default"))
    glue: Literal["weighted", "paper"] = "weighted"


@dataclass(frozen=True)
class Series:
    """One basin's release variables in m3/s. Monthly forcing gives no `daily`."""

    daily: xr.Dataset | None
    monthly: xr.Dataset
    annual: xr.Dataset

    def between(self, period: Period) -> Self:
        """Keep a period's days, the months that lie wholly inside it, and the years that it touches."""
        first, after = period_bounds(self.monthly.indexes["time"], "monthly")
        years = slice(period[0].year, period[1].year)
        return type(self)(
            None
            if self.daily is None
            else self.daily.isel(time=in_period(self.daily.indexes["time"], period)),
            self.monthly.isel(time=in_period(first, period) & in_period(after - DAY, period)),
            self.annual.sel(year=years) if "year" in self.annual.dims else self.annual,
        )


@dataclass(frozen=True)
class _Runs:
    """One model's runs in mm/day. The paper's separate monthly model is a second set."""

    time: pd.DatetimeIndex
    best: np.ndarray
    held_out: np.ndarray
    members: np.ndarray
    member_nse: np.ndarray

    @classmethod
    def of(cls, prediction: xr.Dataset, suffix: str = "") -> Self:
        best = prediction["runoff" + suffix]
        return cls(
            prediction.indexes[best.dims[0]],
            best.to_numpy().astype(np.float64),
            prediction["held_out" + suffix].to_numpy(),
            prediction["members" + suffix].transpose(..., best.dims[0]).to_numpy(),
            prediction["member_nse" + suffix].to_numpy(),
        )


def fit_series(case: Case, prediction: xr.Dataset, settings: SeriesSettings, seed: int) -> State:
    """Fit the correction, the bands, the choice of GLUE runs and the range of the training weather.

    `prediction` is what the fitted model gives on the case's forcing; nothing after the last
    training observation is read. The state holds no observation and may be released.
    """
    time = prediction.indexes["time"]
    trained = _observed_steps(case.observed.on_axis(time), case.forcing.indexes["time"])
    rng = generator(seed, case.basin.id, "glue")
    state = {
        "format": FORMAT,
        "settings": settings.model_dump(),
        "weather": fit_range(case.basin, case.forcing, trained),
        "main": _fit_runs(_Runs.of(prediction), case.observed, settings, rng),
    }
    if "runoff_monthly" in prediction:
        state["monthly"] = _fit_runs(_Runs.of(prediction, "_monthly"), case.observed, settings, rng)
    return state


def _fit_runs(
    runs: _Runs, observed: Observations, settings: SeriesSettings, rng: np.random.Generator
) -> State:
    observed = observed.on_axis(runs.time)
    first, after = observed.positions(runs.time)
    span = slice(max(min(first[0], after[-1] - 2) - 31, 0), max(after[-1], 2))
    time, best, held_out = runs.time[span], runs.best[span], runs.held_out[span]
    chain = settings.correction
    correction = chain.fit(best, time, observed)
    unseen = chain.apply(correction, np.where(np.isnan(held_out), best, held_out), time)
    validated = observed[np.isfinite(observed.means_of(held_out, time))]
    in_sample = validated.days.sum() < observed.days.sum() / 2
    if settings.glue == "paper":
        members = observed.means_of(chain.apply(correction, runs.members[:, span], time), time)
        selection = glue.select_like_paper(runs.member_nse, s_test(members, observed.value), rng)
    else:
        selection = glue.select_weighted(runs.member_nse, rng)
    errors_from = observed if in_sample else validated
    return {
        "correction": correction,
        "glue": selection,
        "daily_band": flow_bands.fit_daily(unseen, time, errors_from),
        "monthly_band": flow_bands.fit_monthly(unseen, time, errors_from),
        "years": observed.years[[0, -1]].tolist(),
        "widen": flow_bands.IN_SAMPLE_WIDENING if in_sample else 1.0,
    }


def apply_series(
    state: State,
    basin: Basin,
    forcing: xr.Dataset,
    prediction: xr.Dataset,
    split: Split | None = None,
    observed: Observations | None = None,
) -> Series:
    """Turn a prediction on any forcing into the release variables.

    No value depends on later weather. `split` and the dates of `observed` serve only to flag the
    steps that were fitted or held out; without `observed`, all of each period is flagged.
    """
    if state["format"] > FORMAT:
        raise InputError(f"basin {basin.id} was fitted by a later version of this package: upgrade it")
    chain = SeriesSettings.model_validate(state["settings"]).correction
    runs, fitted = _Runs.of(prediction), state["main"]
    flag = _flags(state, basin, forcing, split, observed)
    flows = _corrected(runs, fitted, chain)
    flows |= {
        f"discharge_{source}": flows["discharge"] * prediction[f"share_{source}"].to_numpy()
        for source in SOURCES
        if f"share_{source}" in prediction
    }
    daily, months, means = None, runs.time, flows
    if axis_step(runs.time) == "daily":
        flows["baseflow"] = baseflow(flows["discharge"])
        band = flow_bands.daily_band(
            fitted["daily_band"],
            fitted["monthly_band"],
            flows["discharge"],
            runs.time,
            fitted["widen"],
            flow_bands.drift(fitted["years"], runs.time),
        )
        unverified = 0 if fitted["daily_band"] else int(Flag.UNVERIFIED_DAILY)
        daily = _dataset(flows, band, fitted, flag | unverified, runs.time, basin)
        months, flagged = monthly_means(flag & np.array(list(Flag), FLAG_DTYPE)[:, None], runs.time)
        flag = np.array(list(Flag)) @ (flagged > 0)
        slices = Observations(*period_bounds(months, "monthly"), np.zeros(len(months)))
        means = {name: slices.means_of(values, runs.time) for name, values in flows.items()}
    if "monthly" in state:
        fitted, separate = state["monthly"], _Runs.of(prediction.sel(month=months), "_monthly")
        own = _corrected(separate, fitted, chain)
        means = _rescaled_parts(means, own["discharge"]) | own
    drift = flow_bands.drift(fitted["years"], months)
    band = apply_band(fitted["monthly_band"], means["discharge"], months, widen=fitted["widen"], drift=drift)
    annual = prediction[[name for name in ("glacier_area_km2", "mass_balance_mm") if name in prediction]]
    return Series(daily, _dataset(means, band, fitted, flag, months, basin), annual)


def _corrected(runs: _Runs, fitted: State, chain: Chain) -> dict[str, np.ndarray]:
    both = np.vstack([runs.best, runs.members[fitted["glue"]["runs"]]])
    corrected = chain.apply(fitted["correction"], both, runs.time)
    return {"discharge": corrected[0], "discharge_raw": runs.best, "runs": corrected[1:]}


def _rescaled_parts(means: dict[str, np.ndarray], discharge: np.ndarray) -> dict[str, np.ndarray]:
    """Split another model's discharge in this one's proportions; where this one is dry, it is rain."""
    wet = means["discharge"] > 0
    total = np.where(wet, means["discharge"], 1)
    return {
        name: discharge * np.where(wet, means[name] / total, name == "discharge_rain")
        for name in ("baseflow", *(f"discharge_{source}" for source in SOURCES))
        if name in means
    }


def _dataset(
    flows: dict[str, np.ndarray],
    band: tuple[np.ndarray, np.ndarray],
    fitted: State,
    flag: np.ndarray,
    time: pd.DatetimeIndex | np.ndarray,
    basin: Basin,
) -> xr.Dataset:
    runoff = {name: values for name, values in flows.items() if name != "runs"}
    runoff["discharge_lower"], runoff["discharge_upper"] = band
    runoff["glue_p05"], runoff["glue_p95"], runoff["glue_members"] = glue.spread(
        fitted["glue"], flows["runs"]
    )
    flag = flag | (0 if len(flows["runs"]) else int(Flag.NO_BEHAVIOURAL_RUNS))
    flag = flag | np.isnan(band[0]) * int(Flag.NO_BAND)
    variables = {
        name: (
            ("member", "time")[-values.ndim :],
            (values * basin.m3s_per_mm_day).astype(np.float32),
            {"units": "m3 s-1"},
        )
        for name, values in runoff.items()
    }
    coords = {"time": time, "member": np.arange(glue.MEMBERS)}
    return xr.Dataset(variables, coords).assign(flag=("time", flag.astype(FLAG_DTYPE)))


def _observed_steps(observed: Observations, time: pd.DatetimeIndex) -> np.ndarray:
    """Mark the steps of an axis that overlap an observed period."""
    start, end = period_bounds(time, axis_step(time))
    return np.searchsorted(observed.start, end) > np.searchsorted(observed.end, start, side="right")


def _flags(
    state: State, basin: Basin, forcing: xr.Dataset, split: Split | None, observed: Observations | None
) -> np.ndarray:
    """Return the flags that depend on the date and the weather."""
    time = forcing.indexes["time"]
    marks = {
        Flag.SPIN_UP: as_days(time) < as_days(time[:1]) + _SPIN_UP,
        Flag.EXTRAPOLATED: outside_range(state["weather"], basin, forcing),
    }
    if sources := [forcing[name].to_numpy() for name in forcing.coords if str(name).endswith("_source")]:
        marks[Flag.SPLICED_FORCING] = np.any(sources, axis=0)
    for bit, period in ((Flag.FITTED, split.train), (Flag.HELD_OUT, split.test)) if split else ():
        if period is not None:
            marks[bit] = (
                in_period(time, period)
                if observed is None
                else _observed_steps(observed.within(period), time)
            )
    return np.stack([int(bit) * marked for bit, marked in marks.items()]).sum(axis=0).astype(FLAG_DTYPE)
