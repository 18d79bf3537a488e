"""Join one basin's variables into the forcing that models see."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr

from reconstruct.core.basin import Basin
from reconstruct.core.errors import Finding, Findings, InputError
from reconstruct.core.periods import DAY, Period, as_days, monthly_means
from reconstruct.forcing import checks
from reconstruct.forcing.pet import PENMAN_INPUTS, band_pet
from reconstruct.forcing.series import Daily, Stored
from reconstruct.forcing.settings import ForcingSource
from reconstruct.forcing.splice import Part, find_splices, splice
from reconstruct.forcing.variables import VARIABLES, variable_of
from reconstruct.io.steps import STEPS

#: The days that pandas and xarray can date to the nanosecond.
EARLIEST, LATEST = np.datetime64("1678-01-01"), np.datetime64("2261-12-31")


class _Joined(NamedTuple):
    series: Daily
    origin: Daily
    parts: list[Part]


def banded_names(names: Mapping[str, object]) -> set[str]:
    """Name the variables that are needed band by band."""
    return {"pr", "pet", *(["tas"] if "tas" in names else ["tasmin", "tasmax"])}


@dataclass(frozen=True)
class BasinJob:
    """The last step for one basin. Calling it gives the forcing, or None after an error, and the findings."""

    basin: Basin
    sources: Mapping[str, list[tuple[ForcingSource, Stored]]]
    banded: frozenset[str]
    covariates: frozenset[str]
    period: Period | None
    faults: tuple[Finding, ...]

    def __call__(self) -> tuple[xr.Dataset | None, list[Finding]]:
        findings, forcing = Findings(list(self.faults)), None

        def each(action: Callable[[str, checks.Note], _Joined], names: list[str]) -> dict[str, _Joined]:
            done = {}
            for name in names:
                try:
                    done[name] = action(name, lambda text, name=name: note(f"{name}: {text}"))  # type: ignore[misc]
                except InputError as fault:
                    findings.error(f"{name}: {fault}", self.basin.id)
            return done

        note = partial(findings.note, basin=self.basin.id)
        whole = each(self._join, list(self.sources))
        with findings.collecting(self.basin.id):
            if set(whole) - self.covariates:
                first, after = self._span(whole, note)
                cut = each(lambda name, told: self._cut(name, whole[name], first, after, told), list(whole))
                if not findings.errors:
                    forcing = self._dataset(cut, first, after, note)
        return forcing, findings.items

    def _join(self, name: str, note: checks.Note) -> _Joined:
        variable, parts = variable_of(name), []
        for source, stored in self.sources[name]:
            series = stored.load().trimmed()
            checks.check_reading(stored, series, variable, note)
            if not series.values.size:
                raise InputError(
                    f"{stored.label} has no whole day with values for half of the basin; use a product "
                    "that covers the basin, with every time step of each day"
                )
            if stored.units != self.sources[name][0][1].units:
                raise InputError(
                    f"its sources differ in units ({stored.units} in {stored.label}); convert one of them"
                )
            if name in self.banded:
                series = series.by_band(self.basin, lapsed=variable.lapsed)
            if variable.floor > -np.inf:
                np.maximum(series.values, variable.floor, out=series.values)
            if source.fill_gaps:
                series = checks.fill_gaps(series, source.fill_gaps, interpolate=name != "pr", note=note)
            parts.append(Part(series, stored.label, source.adjust, stored.product))
        series, origin = parts[0].series, np.zeros(parts[0].series.values.shape[1], np.int8)
        if len(parts) > 1:
            additive = variable.lapsed or (name not in VARIABLES and bool((series.values < 0).any()))
            series, origin = splice(parts, additive=additive, note=note)
        return _Joined(series, Daily(series.first, origin[None]), parts)

    def _span(self, whole: Mapping[str, _Joined], note: checks.Note) -> tuple[np.datetime64, np.datetime64]:
        spans = {
            name: (one.series.first, one.series.after)
            for name, one in whole.items()
            if name not in self.covariates
        }
        starts, stops = zip(*spans.values(), strict=True)
        first, after = max(starts), min(stops)
        listed = "; ".join(f"{name} {start} to {stop - DAY}" for name, (start, stop) in spans.items())
        if self.period:
            first, after = np.datetime64(self.period[0], "D"), np.datetime64(self.period[1], "D") + DAY
        elif first >= after:
            raise InputError(f"the forcing variables share no day ({listed}); give sources that overlap")
        elif (first - min(starts)) + (max(stops) - after) > 31 * DAY:
            note(f"the forcing is cut to {first} to {after - DAY}, which all its variables cover ({listed})")
        if first < EARLIEST or after - DAY > LATEST:
            raise InputError(
                f"the forcing runs from {first} to {after - DAY}; set `period` within {EARLIEST} to {LATEST}"
            )
        return first, after

    def _cut(
        self, name: str, whole: _Joined, first: np.datetime64, after: np.datetime64, note: checks.Note
    ) -> _Joined:
        label = " with ".join(part.label for part in whole.parts)
        series, origin = whole.series.between(first, after), whole.origin.between(first, after)
        if name in self.covariates:
            if np.isnan(series.values).all():
                raise InputError(
                    f"{label} has no value from {first} to {after - DAY}; remove it, or change `period`"
                )
        elif whole.series.first > first or whole.series.after < after:
            raise InputError(
                f"{label} covers {whole.series.first} to {whole.series.after - DAY}, not all of `period`; "
                "narrow `period`, add files, or list a second source to splice in"
            )
        else:
            checks.refuse_gaps(series, label)
        used = [part for place, part in enumerate(whole.parts) if (origin.values == place).any()]
        series = replace(series, step=max((part.series.step for part in used), key=STEPS.index))
        if name in VARIABLES:
            checks.note_flat_lines(series, VARIABLES[name], label, note)
        return _Joined(
            series, replace(origin, values=np.nan_to_num(origin.values).astype(np.int8)), whole.parts
        )

    def _dataset(
        self, cut: Mapping[str, _Joined], first: np.datetime64, after: np.datetime64, note: checks.Note
    ) -> xr.Dataset:
        time = np.arange(first, after)
        values = {name: one.series.values for name, one in cut.items()}
        origins = {f"{name}_source": one.origin.values[0] for name, one in cut.items() if len(one.parts) > 1}
        splices = [
            found
            for name, one in cut.items()
            for found in find_splices(name, one.parts, first, one.origin.values[0])
        ]
        if "tasmin" in values and "tasmax" in values:
            checks.check_extremes(values["tasmin"][0], values["tasmax"][0], note)
        coarse = [name for name, one in cut.items() if one.series.step != "daily"]
        if driving := (self.banded - {"pet"}).intersection(coarse):
            time, values, origins = self._by_month(time, values, origins)
            note(f"the forcing is monthly, since {' and '.join(sorted(driving))} has no daily values")
        elif coarse:
            note(f"{', '.join(coarse)}: each value is held over the days of its period")
        if "tas" not in values:
            values["tas"] = (values["tasmin"] + values["tasmax"]) / 2
        bands = {name: values.pop(name)[1:] for name in ("pr", "tas", "pet") if name in values}
        means = {name: np.ascontiguousarray(rows[0]) for name, rows in values.items()}
        method = "given"
        if "pet" not in bands:
            bands["pet"], method = band_pet(means, bands["tas"], time, self.basin)
            if method == "oudin" and any(name in means for name in ("hurs", "rsds", "sfcwind")):
                lacking = ", ".join(name for name in PENMAN_INPUTS if name not in means)
                note(f"PET is Oudin's, from temperature, since Penman-Monteith also needs {lacking}")
        data = {
            name: xr.Variable(
                ("time", "band"), np.ascontiguousarray(rows.T, np.float32), {"units": VARIABLES[name].units}
            )
            for name, rows in bands.items()
        }
        for name, series in means.items():
            marks = {"covariate": "true", "step": cut[name].series.step} if name in self.covariates else {}
            data[name] = xr.Variable("time", series, {"units": self.sources[name][0][1].units, **marks})
        if origins:
            origins["source"] = np.maximum.reduce(list(origins.values()))
        coords = {
            "time": time.astype("datetime64[ns]"),
            **{name: ("time", flags) for name, flags in origins.items()},
        }
        return xr.Dataset(data, coords, {"pet_method": method, "splices": json.dumps(splices)})

    def _by_month(
        self, time: np.ndarray, values: Mapping[str, np.ndarray], origins: Mapping[str, np.ndarray]
    ) -> tuple[np.ndarray, dict[str, np.ndarray], dict[str, np.ndarray]]:
        months = as_days(monthly_means(values["pr"][0], time)[0]) if len(time) >= 59 else time[:0]
        if len(months) < 2:
            raise InputError("monthly forcing needs at least two whole months; widen `period`")
        means = {}
        for name, rows in values.items():
            # A covariate's month is the mean of the days that it has.
            total, share = (
                monthly_means(part, time)[1] for part in (np.nan_to_num(rows), 1.0 - np.isnan(rows))
            )
            means[name] = (total / np.where(share > 0, share, np.nan)).astype(np.float32)
        starts = np.searchsorted(time, months)
        return months, means, {name: np.maximum.reduceat(flags, starts) for name, flags in origins.items()}
