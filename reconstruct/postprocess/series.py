"""Applying a basin's postprocessor to a prediction, which gives its release variables."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reconstruct.bias_correction.chain import Chain
from reconstruct.core.basin import Basin
from reconstruct.core.flags import FLAG_DTYPE, Flag
from reconstruct.core.periods import (
    DAY,
    Observations,
    Period,
    Split,
    axis_step,
    in_period,
    monthly_means,
    period_bounds,
)
from reconstruct.core.records import Dataset
from reconstruct.core.simulator import SOURCES
from reconstruct.postprocess import flow_intervals, glue
from reconstruct.postprocess.flags import date_flags
from reconstruct.postprocess.intervals import apply_interval
from reconstruct.postprocess.postprocessor import ErrorModel, Postprocessor, Runs
from reconstruct.postprocess.realisations.errors import process_from_intervals


@dataclass(frozen=True)
class Series:
    """One basin's release variables in m3/s. Monthly forcing gives no `daily`."""

    daily: Dataset | None
    monthly: Dataset
    annual: Dataset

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


def apply_series(
    postprocessor: Postprocessor,
    basin: Basin,
    forcing: Dataset,
    prediction: Dataset,
    split: Split | None = None,
    observed: Observations | None = None,
    realisations: bool = True,
) -> Series:
    """Turn a prediction on any forcing into the release variables.

    No value depends on later weather. `split` and the dates of `observed` serve only to flag the
    steps that were fitted or held out; without `observed`, all of each period is flagged. The
    `realisations` take half of the time, and can be left out.
    """
    from reconstruct.analysis.baseflow import baseflow

    chain, runs, fitted = postprocessor.chain, Runs.of(prediction), postprocessor.main
    flag = date_flags(postprocessor.weather, basin, forcing, split, observed)
    flows = _corrected(runs, fitted, chain)
    flows |= {
        f"discharge_{source}": flows["discharge"] * prediction[f"share_{source}"].to_numpy()
        for source in SOURCES
        if f"share_{source}" in prediction
    }
    widen = fitted.widen * np.asarray(prediction.get("error_scale", np.ones(len(runs.time))))
    drawn = _realisations(fitted, basin, forcing, flows["discharge"], widen) if realisations else None
    daily, months, means = None, runs.time, flows
    if axis_step(runs.time) == "daily":
        flows["baseflow"] = baseflow(flows["discharge"])
        drift = flow_intervals.drift(fitted.years, runs.time)
        edges = flow_intervals.daily_interval(
            fitted.daily, fitted.monthly, flows["discharge"], runs.time, widen, drift
        )
        unverified = 0 if fitted.daily else int(Flag.UNVERIFIED_DAILY)
        daily = _dataset(flows, edges, fitted, flag | unverified, runs.time, basin)
        months, flagged = monthly_means(flag & np.array(list(Flag), FLAG_DTYPE)[:, None], runs.time)
        flag = np.array(list(Flag)) @ (flagged > 0)
        slices = Observations(*period_bounds(months, "monthly"), np.zeros(len(months)))
        means = {name: slices.means_of(values, runs.time) for name, values in flows.items()}
        widen = slices.means_of(widen, runs.time)
    if postprocessor.monthly:
        fitted, separate = postprocessor.monthly, Runs.of(prediction.sel(month=months), "_monthly")
        corrected = _corrected(separate, fitted, chain)
        means = _rescaled_parts(means, corrected["discharge"]) | corrected
    drift = flow_intervals.drift(fitted.years, months)
    edges = apply_interval(fitted.monthly, means["discharge"], months, widen=widen, drift=drift)
    annual = prediction[[name for name, values in prediction.items() if values.dims == ("year",)]]
    monthly = _dataset(means, edges, fitted, flag, months, basin)
    if drawn is not None:
        if daily is not None:
            daily, drawn = _with_realisations(daily, drawn), slices.means_of(drawn, runs.time)
        monthly = _with_realisations(monthly, drawn)
    return Series(daily, monthly, annual)


def _corrected(runs: Runs, fitted: ErrorModel, chain: Chain) -> dict[str, np.ndarray]:
    both = np.vstack([runs.best, runs.members[fitted.glue.runs]])
    corrected = chain.apply(chain.restore(fitted.correction), both, runs.time)
    return {"discharge": corrected[0], "discharge_raw": runs.best, "runs": corrected[1:]}


def _realisations(
    fitted: ErrorModel, basin: Basin, forcing: Dataset, flow: np.ndarray, widen: np.ndarray
) -> np.ndarray:
    """Draw them in m3/s. Without an interval they are NaN."""
    from reconstruct.forcing.homogeneity import flow_errors
    from reconstruct.postprocess.realisations.drawing import draw, rounded
    from reconstruct.postprocess.realisations.noise import REALISATIONS

    process = fitted.process or process_from_intervals(fitted.daily, fitted.monthly, seed=0, gauged=True)
    if process is None:
        return np.full((REALISATIONS, len(flow)), np.nan, np.float32)
    forcing_errors = flow_errors(basin, forcing, flow, fitted.years)
    drawn = draw(process, basin, flow, forcing.indexes["time"], fitted.years, widen, forcing_errors)
    return rounded(drawn * float(basin.m3s_per_mm_day))


def _with_realisations(flows: Dataset, drawn: np.ndarray) -> Dataset:
    variable = (("realisation", "time"), drawn.astype(np.float32), {"units": "m3 s-1"})
    return flows.assign(discharge_realisations=variable).assign_coords(realisation=np.arange(len(drawn)))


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
    edges: tuple[np.ndarray, np.ndarray],
    fitted: ErrorModel,
    flag: np.ndarray,
    time: pd.DatetimeIndex | np.ndarray,
    basin: Basin,
) -> Dataset:
    import xarray as xr

    runoff = {name: values for name, values in flows.items() if name != "runs"}
    runoff["discharge_lower"], runoff["discharge_upper"] = edges
    runoff["glue_p05"], runoff["glue_p95"], runoff["glue_members"] = glue.spread(fitted.glue, flows["runs"])
    flag = flag | (0 if len(flows["runs"]) else int(Flag.NO_BEHAVIOURAL_RUNS))
    flag = flag | np.isnan(edges[0]) * int(Flag.NO_BAND)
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
